"""A reordering renumbers the vertices inside a graph, so that workloads miss the cache less.

Every method takes any graph, ignores weights, and gives the same order at any thread count. Each starts from
the present internal order, so a second reordering can keep some of the first. In the costs, n counts
vertices, m counts stored arcs, and d is the largest degree.

The four orders by degree take `by`. Its default, `out`, suits a workload that pulls, such as PageRank; `in`
suits one that pushes; and `total` adds both degrees. Vertices that tie keep their order.
"""
