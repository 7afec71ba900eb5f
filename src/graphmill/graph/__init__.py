"""The Graph, its ids, and conversion among representations."""
