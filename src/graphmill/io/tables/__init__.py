"""Opening tables: the one place that decodes text, settles separator and header, and lists a table's parts.

Two engines split text into fields by the same rules. `scanner` is compiled, parses numbers as it goes and
also splits on runs of blanks. `records` uses Arrow, so that a build and its Spark executors load no compiler.
"""
