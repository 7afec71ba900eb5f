"""Searches and distances."""
