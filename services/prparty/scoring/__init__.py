"""The arithmetic: damage, verdicts and scores."""
