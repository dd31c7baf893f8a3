"""The rules of the db category."""
