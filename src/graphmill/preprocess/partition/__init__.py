"""Partitioning: edge-cut methods assign vertices to parts, and vertex-cut methods assign edges."""
