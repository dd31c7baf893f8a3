"""Gives findings to characters, and finds the dialogues."""
