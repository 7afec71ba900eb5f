"""A quantizer packs the features into fewer bits.

`column` names the vertex column, or several as `a/b`. By default it is the one that models read: `x`, `feat`
or `features`. On a typed graph, each type's column is packed by itself. Features must be finite. Where a
method cuts the tails of the values, it cuts nothing if only a single value would be left, as in very sparse
features.
"""
