"""The rules of the correctness category."""
