"""Facts and small functions about the protobuf messages, shared by all services."""
