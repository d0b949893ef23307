"""Runs the Python client and the examples against secured servers. See scripts/client-test."""

import logging
import os

# Both would report the failures that tests bring about.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
logging.getLogger("fieldstone").setLevel(logging.ERROR)
