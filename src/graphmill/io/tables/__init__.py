"""Text files as people save them, turned into columns."""
