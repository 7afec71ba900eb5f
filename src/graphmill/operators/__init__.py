"""Frontiers, and the parallel operators that algorithms are written on."""
