"""The steps of a review. `flow` puts them in order."""
