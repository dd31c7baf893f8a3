"""Calls the other services, orders the events, and keeps the results."""
