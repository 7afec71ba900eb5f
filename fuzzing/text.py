"""Text read whole, read again in tiny blocks, and read by plain Python. All three must agree."""

import contextlib
import zlib
from collections import Counter

import numpy as np

import graphmill as gm
from graphmill.construct.plan import InputTable
from graphmill.construct.spark import csv_ranges
from graphmill.construct.storage import Prefix
from graphmill.construct.tables import csv
from graphmill.construct.tables.files import FAULT
from graphmill.construct.tables.reading import Inputs
from graphmill.io.chunked.integer_text import integer_columns
from graphmill.io.tables import blocks, layout

from . import references

# A sample's name says how to read it.
_GRAPH_OPTIONS = {
    "commas": {"decimal": ",", "encoding": "cp1252", "skip_rows": 1},
    "integers": {"id_type": "integer", "header": False},
    "words": {"id_type": "text", "comment": "none", "separator": "|"},
}
_TABLE_OPTIONS = {
    "titled": {"separator": ";", "skip_rows": 2, "null_values": ("NA",)},
    "bare": {"separator": "\t", "quote": "", "column_names": ("id", "note"), "encoding": "cp1252"},
}
_COLUMNS = ("id", "note")


@contextlib.contextmanager
def _setting(module, name, value):
    usual = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, usual)


@contextlib.contextmanager
def _tiny_blocks(data):
    size = 1 + zlib.crc32(data) % 23 + len(data) // 30
    threads = gm.get_threads()
    gm.set_threads(2)
    try:
        with _setting(blocks, "BLOCK_BYTES", size), _setting(csv, "BLOCK_BYTES", size):
            yield size
    finally:
        gm.set_threads(threads)


def _attempt(read):
    try:
        return read()
    except gm.GraphmillError as error:
        return error


def _agreed(whole, *others, content=repr):
    """Of several faults in a file, each way of reading may name another."""
    for other in others:
        seen = ["refused" if isinstance(one, Exception) else content(one) for one in (whole, other)]
        assert seen[0] == seen[1], f"whole: {seen[0]}\nin pieces: {seen[1]}\n{whole!r}\n{other!r}"
    if isinstance(whole, Exception):
        raise whole
    return whole


def _confirm(found, expected):
    assert expected in (None, found), f"graphmill reads {found}\nplain Python reads {expected}"


def _content(graph):
    tables = graph.vertex_columns, graph.edge_columns
    columns = [{name: np.asarray(values).tolist() for name, values in one.items()} for one in tables]
    return repr([graph.directed, graph.ids.tolist(), references.edges_of(graph), columns])


def _counted(edges, directed):
    return Counter(edge if directed else (*sorted(edge[:2]), *edge[2:]) for edge in edges)


def read_graph(path, reference=None):
    data, options = path.read_bytes(), _GRAPH_OPTIONS.get(path.stem, {})
    # With a short look at the top, damage also falls on lines that had no say in the layout.
    with _setting(layout, "SAMPLE_ROWS", layout.SAMPLE_ROWS if len(data) % 2 else 3):
        whole = _attempt(lambda: gm.read(path, **options))
        with _tiny_blocks(data):
            graph = _agreed(whole, _attempt(lambda: gm.read(path, **options)), content=_content)
    if reference and not options and (expected := reference(data)) is not None:
        expected = expected if graph.directed else references.undirected(expected)
        _confirm(*(_counted(edges, graph.directed) for edges in (references.edges_of(graph), expected)))
    return graph


def read_integers(path):
    def rows():
        parts = integer_columns(path, int(path.stem), "numbers")
        return [row for columns in parts for row in zip(*(one.tolist() for one in columns), strict=True)]

    data, whole = path.read_bytes(), _attempt(rows)
    with _tiny_blocks(data):
        found = _agreed(whole, _attempt(rows))
    _confirm(found, references.integer_rows(data))


def read_table(path):
    """Also in the ranges that Spark's tasks would be given."""
    data, options = path.read_bytes(), _TABLE_OPTIONS.get(path.stem, {})

    def rows(split=list):
        source = InputTable("csv", (path.name,), **options)
        pieces = Inputs(Prefix.of(path.parent)).open(source, {name: name for name in _COLUMNS}).pieces
        return [row for piece in split(pieces) for block in piece() for row in block().to_pylist()]

    def in_ranges(pieces):
        return csv_ranges.split_large(pieces, lambda work, cuts: list(map(work, cuts)))

    def content(rows):  # only a block's first faults are described
        return [row | {FAULT: bool(row[FAULT])} for row in rows]

    whole = _attempt(rows)
    with _tiny_blocks(data) as size, _setting(csv_ranges, "RANGE_BYTES", 2 * size):
        found = _agreed(whole, _attempt(rows), _attempt(lambda: rows(in_ranges)), content=content)
    if not options and not any(row[FAULT] for row in found):
        values = [tuple(row[name] for name in _COLUMNS) for row in found]
        _confirm(values, references.csv_rows(data, _COLUMNS))
