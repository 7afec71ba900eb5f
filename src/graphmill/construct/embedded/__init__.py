"""The default engine: DuckDB in this process, over Arrow files in a scratch folder."""
