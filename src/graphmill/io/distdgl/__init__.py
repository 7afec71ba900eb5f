"""DistDGL's partition files, written and read with NumPy alone."""
