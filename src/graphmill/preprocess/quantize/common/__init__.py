"""What the methods of this family are built from."""
