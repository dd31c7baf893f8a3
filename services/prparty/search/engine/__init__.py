"""Runs the rules on a change, and keeps only what the change did."""
