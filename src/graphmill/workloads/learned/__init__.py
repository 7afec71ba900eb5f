"""Steps that train a model, by family as in `preprocess`."""
