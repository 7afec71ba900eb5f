"""The adjacency matrix as an operator."""
