"""Measures a change, and speaks for the five agents who score it."""
