"""Tests of metrics, logs, traces, overload and shutdown, on servers of the built program."""
