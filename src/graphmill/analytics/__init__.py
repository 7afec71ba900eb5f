"""A file per algorithm, each with its independent verifier."""
