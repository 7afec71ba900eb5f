"""Methods that renumber vertices so that workloads miss the cache less."""
