"""The operators as compiled loops over rows in memory."""
