"""Checks deploy/ with its own tools, and runs what it describes. See scripts/deploy-test."""
