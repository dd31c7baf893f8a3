"""The rules of the architecture category."""
