"""What plain Python makes of a text file that graphmill accepted, so that a silent misread is found too.

Each function gives None for text that is too untidy for it to judge.
"""

import csv
import io
import re

_TIDY = re.compile(r"[\w \t\n#%.+-]*", re.ASCII)
_ID = re.compile(r"0|[1-9]\d{0,17}")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


def edges_of(graph):
    weights = [] if graph.weights is None else [graph.weights]
    return list(zip(*(part.tolist() for part in (*graph.edges(), *weights)), strict=True))


def _lines(data, comments):
    text = data.decode(errors="replace").replace("\r\n", "\n")
    lines = text.split("\n") if _TIDY.fullmatch(text) else []
    return [line.split() for line in lines if not line.strip().startswith(tuple(comments))]


def _edges(rows):
    """Of rows that are all two ids, or all two ids and a weight."""
    forms = (_ID, _ID, _NUMBER)
    if {len(row) for row in rows} not in ({2}, {3}):
        return None
    if not all(form.fullmatch(word) for row in rows for form, word in zip(forms, row, strict=False)):
        return None
    return [(int(row[0]), int(row[1]), *map(float, row[2:])) for row in rows]


def undirected(edges):
    """A file that lists every edge both ways has each once."""
    is_doubled = sorted((other, one, *value) for one, other, *value in edges) == sorted(edges)
    return [edge for edge in edges if edge[0] <= edge[1] or not is_doubled]


def edge_list(data):
    has_heading = re.search(rb"(?i)%|#(?! (Undirected graph|FromNodeId\tToNodeId)\n)", data)
    return None if has_heading else _edges([row for row in _lines(data, "#") if row])


def matrix_market(data):
    is_plain = re.match(rb"%%MatrixMarket matrix coordinate (real|pattern) (general|symmetric)\s", data)
    rows = [row for row in _lines(data, "%") if row]
    if not (is_plain and rows and (edges := _edges(rows[1:]))):
        return None
    height, width = map(int, rows[0][:2])
    return [(row, column + height * (height != width), *value) for row, column, *value in edges]


def metis(data):
    header, *rows = _lines(data, "%") or [[]]
    if len(header) != 2:
        return None
    arcs = _edges([[str(vertex), other] for vertex, row in enumerate(rows, 1) for other in row])
    return arcs and [(one, other) for one, other in arcs if one <= other]


def dimacs(data):
    rows = [row for row in _lines(data, "cC") if row][1:]
    return _edges([row[row[0].isalpha() :] for row in rows])


def adjacency(data):
    rows = [row for row in _lines(data, "#") if row]
    are_integers = all(_ID.fullmatch(word) for row in rows for word in row)
    return _edges([[row[0], other] for row in rows for other in row[1:]]) if are_integers else None


def integer_rows(data):
    rows = (re.findall(rb"-?\d+", line) for line in data.splitlines())
    return [tuple(map(int, row)) for row in rows if row] if data.isascii() else None


def csv_rows(data, names):
    """The named columns of a file with commas and a header."""
    if not data.isascii():
        return None
    try:
        rows = list(csv.reader(io.StringIO(data.decode(), newline=""), strict=True))
    except csv.Error:
        return None
    if not rows or not set(names) <= set(rows[0]):
        return None
    if any(row and not "".join(row).strip(" \t\r\n\x1a,") for row in rows):
        return None  # whether these are blank depends on their quotes, which are gone
    places = [rows[0].index(name) for name in names]
    return [tuple(row[at].strip(" \t\f\v\x1a") or None for at in places) for row in rows[1:] if row]
