"""How much each vertex matters."""
