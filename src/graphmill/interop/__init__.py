"""Everything that imports another graph library."""
