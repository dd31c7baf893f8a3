"""Runs, their events and remembered model answers, in SQLite or PostgreSQL."""
