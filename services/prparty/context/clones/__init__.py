"""Remote repositories: which may be fetched, and a bounded cache of their bare clones."""
