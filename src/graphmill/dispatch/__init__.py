"""A graph and an assignment of its vertices to the files that DistDGL loads."""
