"""Forests, flows and matchings."""
