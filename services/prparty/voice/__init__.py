"""Says findings in a character's words."""
