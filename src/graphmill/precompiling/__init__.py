"""Compiling ahead of time, by running small jobs of every ordinary kind in other processes."""
