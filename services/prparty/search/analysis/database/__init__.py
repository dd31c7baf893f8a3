"""Queries, SQL scripts and migrations."""
