"""One rule per file, in a folder per category. Analyses that several rules share are in `search.analysis`."""
