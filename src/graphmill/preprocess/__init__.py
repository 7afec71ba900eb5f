"""Pre-processing: a package per family, a file per method."""
