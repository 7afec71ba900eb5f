"""What lies around each vertex."""
