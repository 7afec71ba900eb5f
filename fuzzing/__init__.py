"""A seeded mutation fuzzer for every parser in graphmill. Run `python -m fuzzing --help`. Linux only."""
