"""Reading tables of each format as pieces of Arrow batches, the same for every engine."""
