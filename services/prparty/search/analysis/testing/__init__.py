"""Tests, their assertions, and the code that they reach."""
