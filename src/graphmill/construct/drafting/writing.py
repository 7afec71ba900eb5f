"""The drafted config as text, with a note of each guess."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...io.options import ReadOptions
from ...wording import first_few
from ..config.loading import plan_from
from ..storage import Prefix
from .arranging import arrange
from .entries import are_undirected, edge_entries, node_entries
from .samples import Sample
from .tables import load_tables

_LINE = 110


@dataclass(frozen=True)
class Draft:
    text: str
    notes: tuple[str, ...]


def draft(files: Sequence[str | Path], base: str | Path, options: ReadOptions | None = None) -> Draft:
    """`base` is the folder where the config will be saved."""
    notes: list[str] = []
    left_out: list[str] = []
    tables = load_tables(files, Prefix.of(base), options or ReadOptions(), left_out)
    types, edges = arrange(tables, left_out)
    if not edges:
        reasons = "".join(f"\n  {note}" for note in left_out)
        raise InputError(
            "none of these tables seems to hold edges, which need two columns of node ids; "
            f"if one does, name those columns src and dst{reasons}"
        )
    graph: dict[str, Any] = {"nodes": node_entries(types, edges, notes), "edges": edge_entries(edges, notes)}
    if are_undirected(edges, notes):
        graph["add_reverse_edges"] = True
    config = {"version": "gsprocessing-v1.0", "graph": graph}
    plan_from(config, "the draft")
    notes += [f"{table.title}: {note}" for table in tables for note in _how_it_was_read(table)]
    return Draft(_formatted(config) + "\n", (*notes, *left_out))


def _how_it_was_read(table: Sample) -> list[str]:
    data = table.data
    guesses = {
        "there is no header row, so the columns are numbered in column_names": not table.has_header,
        f"the table is taken to begin at line {data.get('skip_rows', 0) + 1}": "skip_rows" in data,
        f"read as null: {', '.join(data.get('null_values', ()))}": "null_values" in data,
        f"read with decimal commas: {first_few(data.get('decimal_commas', []), 20)}": "decimal_commas"
        in data,
        f"a build cannot read these columns: {first_few(table.unusable, 20)}": table.unusable,
        f"judged by its first {table.rows:,} rows": not table.is_complete,
        f"a build will stop at its malformed rows ({table.malformed:,} seen)": table.malformed,
    }
    return [guess for guess, applies in guesses.items() if applies]


def _formatted(value: Any, indent: str = "", taken: int = 0) -> str:
    """JSON in which whatever fits on a line has one line."""
    flat, inner = json.dumps(value, ensure_ascii=False), indent + "  "
    if len(indent) + taken + len(flat) < _LINE or not isinstance(value, dict | list) or not value:
        return flat
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _formatted(item, inner) for item in value) + f"\n{indent}]"
    lines = (f'{inner}"{key}": {_formatted(item, inner, len(key) + 4)}' for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
