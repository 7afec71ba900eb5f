"""A reconstruction adds virtual vertices that hold the sum of a pair, so that aggregation adds less.

Counting pairs costs the square of a vertex's in-degree, so vertices above `max_degree` are left alone, and
counted as `long_rows_left`. Vertices with the same in-neighbours are counted together. Loops and repeats are
never merged. The steps run on one thread, in memory proportional to the edges. The vertices plus half the
arcs must number fewer than 2^31.
"""
