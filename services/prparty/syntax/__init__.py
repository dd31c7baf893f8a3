"""Source files as syntax trees, in terms that are the same for every language."""
