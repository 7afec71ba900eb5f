"""Steps that remove edges, or the work of passing messages along them."""
