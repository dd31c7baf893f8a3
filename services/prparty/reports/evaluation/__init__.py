"""Evaluations as text, Markdown, CSV and HTML. Each module has `render` and `render_range`, or a live view."""
