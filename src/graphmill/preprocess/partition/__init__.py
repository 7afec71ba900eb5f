"""An edge cut assigns vertices to parts, and a vertex cut assigns edges.

`parts` is their number, k. `imbalance` is a hard cap: no part has more than that times the mean, or than the
mean rounded up. Weights are ignored, and each of several parallel edges counts.

`balance_types` spreads each vertex type evenly. `balance_train` does so for the vertices that `train_column`
marks, and for the rest. With both, each type's training vertices are a group of their own. The cap then holds
for each group.
"""
