"""The NetworkX backend. `import networkx` loads this file and `info`, so neither imports anything."""
