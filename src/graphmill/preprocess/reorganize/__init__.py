"""A reorganization cuts the arcs into blocks, which operators take one at a time.

The vertices are cut into P intervals, and a block holds the arcs from one interval to another. `intervals`
sets P for any method, and 0 leaves it to the method. Where a paper keeps a second copy of the arcs, graphmill
keeps one copy and an index.
"""
