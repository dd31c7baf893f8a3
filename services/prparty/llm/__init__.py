"""Asks language models for typed answers. Only `client` and `prompts` load heavy libraries."""
