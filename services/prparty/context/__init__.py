"""Reads a change and the code around it. The only service that reads git."""
