"""gRPC servers and stubs, built from the services' descriptors."""

import os

# gRPC reads these once, on import. Its fork handlers would stall every run of git, and its own log is not JSON.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
