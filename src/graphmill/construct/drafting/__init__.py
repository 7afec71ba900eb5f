"""A first config, guessed from samples of the tables, for the user to edit."""

from .writing import Draft, draft

__all__ = ["Draft", "draft"]
