"""A model's kernels on the CPU, recorded once and then run together on a few rows at a time."""
