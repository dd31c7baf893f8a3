"""The rules of the security category."""
