"""The advisor: which steps minimise pre-processing plus N runs of a workload."""
