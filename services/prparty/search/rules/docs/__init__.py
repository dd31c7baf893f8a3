"""The rules of the docs category."""
