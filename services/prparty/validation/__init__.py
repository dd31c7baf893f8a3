"""Checks candidates against the code."""
