"""Analyses that several rules share, each written once for every language."""
