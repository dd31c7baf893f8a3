"""The rules of the tests category."""
