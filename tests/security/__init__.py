"""Drives secured servers of the built program. scripts/test runs these."""

import os

# gRPC would log each handshake that a test expects to fail.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
