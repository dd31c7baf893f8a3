"""The rules of the ux category."""
