"""Markup and templates, and what assistive technology makes of them."""
