"""A first config, guessed from samples of the tables, for the user to edit."""
