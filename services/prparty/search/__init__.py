"""Finds candidate faults, by rules and by a model."""
