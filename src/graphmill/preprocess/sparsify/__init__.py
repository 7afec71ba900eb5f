"""A sparsifier removes edges, or the work of passing messages along them.

The vertices, their types and all columns stay. A seed gives the same edges at any thread count and in any
vertex order. These steps need the whole graph in memory.

`neuralsparse`, `glt` and `adaptivegcn` learn for up to `epochs` epochs, beside a `model` of so many `layers`.
They learn from the vertex columns `features` (several as `a/b`, and by default as in `train`) and `labels`
(by default `y`, or a built graph's label). A label among the features is an error without
`allow_label_feature`. In `train`, the model that is being trained takes the place of these options.
"""
