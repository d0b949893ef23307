"""Tests of the tools that are written in Python."""
