"""Calls that need a model: their slots, their budget and their remembered answers."""
