"""The built-in models: stacks of one kind of layer."""
