"""The learned sparsifiers."""
