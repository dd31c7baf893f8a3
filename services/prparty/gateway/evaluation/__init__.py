"""The steps of an evaluation. `flow` puts them in order."""
