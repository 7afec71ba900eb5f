"""The report: one page, made from what `--json` prints and from sketches of the graph."""
