"""The drafted config as text, with a note of each guess."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import InputError, OutputError
from ...io.options import ReadOptions
from ...io.output import write_file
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
    """A drafted config as JSON `text`, and `notes` on each guess that was made."""

    text: str
    notes: tuple[str, ...]


def draft_config(
    files: Sequence[str | Path],
    output: str | Path | None = None,
    *,
    separator: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Draft:
    r"""Guess a config for `build` from samples of the tables.

    Args:
        files: The tables, or folders of them.
        output: A new file to write the config to. Its file names are relative to this file's folder, or
            without one to the current folder.
        separator: For text tables that do not settle it themselves; as for `read`.
        header: Likewise, whether the first row names the columns.
        encoding: The encoding of text tables; as for `read`.

    Returns:
        The config's `text`, and `notes` on each guess.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("follows.csv").write_text("src,dst\nann,bob\nbob,cy\n")
        >>> drafted = gm.draft_config(["follows.csv"], "graph.json")
        >>> gm.build("graph.json", "built").nodes
        {'_N': 3}
    """
    if output is not None and Path(output).is_file():
        raise OutputError(f"{output} exists, and may hold your edits; remove it, or name another file")
    drafted = draft(files, Path(output or "").parent, ReadOptions(separator, header, encoding=encoding))
    if output is not None:
        write_file(Path(output), drafted.text.encode(), files)
    return drafted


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
