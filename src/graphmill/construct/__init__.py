"""Tables to a graph: the config, the transformations and the two engines."""
