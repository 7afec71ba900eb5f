"""Graph files, the store and the generators."""
