"""Benchmarks of how a server stands up to too much load, and to load for a long time."""
