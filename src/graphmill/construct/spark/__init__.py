"""The Spark engine, and the session that it and dispatch run in."""
