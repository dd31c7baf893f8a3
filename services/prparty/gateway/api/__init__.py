"""The gateway's gRPC and HTTP faces. Both only translate to and from the run manager."""
