"""Tests of `fieldstone backup` and `fieldstone restore`."""
