"""How tables spell numbers, times and missing values."""

import re

NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)([eEdD][+-]?\d+)?|inf|infinity|nan)", re.ASCII | re.IGNORECASE)
GROUPED_NUMBER = re.compile(r"[+-]?\d[\d.,]*([eE][+-]?\d+)?", re.ASCII)
# As R, NumPy and pandas write whole numbers. `1e5` is not among them: it may be hexadecimal.
FLOAT_OF_AN_INTEGER = r"-?[0-9]+(\.0+|(\.[0-9]+)?[eE]\+[0-9]+)"
TIME = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4}|\d\d?/\d\d?/\d\d)([T ].*)?"
    r"|(19|20)\d\d-[01]\d|\d\d?:\d\d(:\d\d)?( ?[aApP][mM])?"
)
MISSING = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "\\N", "NaN", "nan", "None")
ANY_MISSING = "|".join(map(re.escape, MISSING))


def is_number(cell: str) -> bool:
    """With any decimal mark or thousands separator. An IP address passes too."""
    return bool(NUMBER.fullmatch(cell) or GROUPED_NUMBER.fullmatch(cell))
