"""The drafted config as text, with a note of each guess."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from ...errors import InputError
from ...graph import headings
from ...graph.columns import USUAL_MASKS
from ...io.options import ReadOptions
from ..config.loading import plan_from
from ..storage import Prefix
from . import features, keys, names
from .dialect import NotATable
from .keys import End, Role
from .samples import Column, Sample, describe

_LINE = 110
_MOST_COMPARED = 50


@dataclass(frozen=True)
class Draft:
    text: str
    notes: tuple[str, ...]


def draft(files: Sequence[str | Path], base: str | Path, options: ReadOptions | None = None) -> Draft:
    """`base` is the folder where the config will be saved."""
    notes: list[str] = []
    roles = keys.roles(_tables(files, Prefix.of(base), options or ReadOptions(), notes))
    types: dict[Sample, str] = {}
    for role in roles:
        if role.key:
            types[role.table] = _unused(names.singular(role.table.name), list(types.values()))
    graph: dict[str, list[dict[str, Any]]] = {"nodes": [], "edges": []}
    for role in roles:
        _add(role, types, graph, notes)
    if not graph["edges"]:
        reasons = "".join(f"\n  {note}" for note in notes)
        raise InputError(
            f"none of these tables seems to hold edges, which need two columns of node ids{reasons}"
        )
    ends = {edge[end]["type"] for edge in graph["edges"] for end in ("source", "dest")}
    for table, name in types.items():
        if name not in ends:
            notes.append(
                f'{_title(table)}: no edge refers to "{name}", so a build leaves it out until one does'
            )
    config = {"version": "gsprocessing-v1.0", "graph": graph}
    plan_from(config, "the draft")
    return Draft(_formatted(config) + "\n", tuple(notes))


def _tables(
    files: Sequence[str | Path], base: Prefix, options: ReadOptions, notes: list[str]
) -> list[Sample]:
    """Files of one name and layout are the parts of one table."""
    tables: dict[str, Sample] = {}
    if not base.is_folder():
        raise InputError(f"there is no folder {base} for the config")
    paths = [os.path.relpath(os.path.realpath(file), os.path.realpath(base.root)) for file in files]
    for path in dict.fromkeys(one for given in paths for one in _table_paths(base, given, options)):
        try:
            table = describe(base, Path(path).as_posix(), options)
        except NotATable as reason:
            notes.append(f"{path}: left out, as {reason}")
            continue
        layout = repr((os.path.dirname(path), table.name, table.headings, table.data | {"files": None}))
        if tables.setdefault(layout, table) is not table:
            tables[layout].data["files"] += table.data["files"]
    loaded = []
    for table in tables.values():
        try:
            table.load()
            loaded.append(table)
        except NotATable as reason:
            notes.append(f"{_title(table)}: left out, as {reason}")
    return loaded


def _table_paths(base: Prefix, path: str, options: ReadOptions) -> list[str]:
    """A folder is one table, unless what it holds has unlike names and is not all of one layout."""
    if base.is_file(path):
        return [path]
    if not base.is_folder(path):
        raise InputError(f"there is no file {os.path.normpath(str(base / path))}")
    depth = len(Path(path).parts)
    inside = dict.fromkeys(Path(*Path(file.name).parts[: depth + 1]) for file in base.find(path))
    by_name = {names.table_name(one.name): one.as_posix() for one in inside}
    if len({_layout(base, one, options) for one in list(by_name.values())[:_MOST_COMPARED]}) < 2:
        return [path]
    return [found for one in inside for found in _table_paths(base, one.as_posix(), options)]


def _layout(base: Prefix, path: str, options: ReadOptions) -> frozenset[str]:
    try:
        return frozenset(describe(base, path, options).headings)
    except InputError:
        return frozenset()


def _title(table: Sample) -> str:
    first, *others = table.data["files"]
    return f"{first} and {len(others)} more" if others else first


def _unused(name: str, taken: Sequence[str]) -> str:
    candidates = (name if number == 1 else f"{name}_{number}" for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


def _add(
    role: Role, types: dict[Sample, str], graph: dict[str, list[dict[str, Any]]], notes: list[str]
) -> None:
    table, key, title = role.table, role.key, _title(role.table)
    if not key and not role.ends:
        notes.append(f"{title}: left out, as it has neither a unique id nor two columns of node ids")
        return

    def add_edge(relation: str, ends: Sequence[End], end_types: Sequence[str], rest: dict[str, Any]) -> None:
        source, dest = (
            {"column": end.column.name, "type": kind} for end, kind in zip(ends, end_types, strict=True)
        )
        relation = _unused(
            re.sub(r"-rev$", "_rev", relation), [edge["relation"]["type"] for edge in graph["edges"]]
        )
        graph["edges"].append(
            {"data": table.data, "source": source, "dest": dest, "relation": {"type": relation}, **rest}
        )
        described = map(_described, ends, end_types)
        notes.append(f'{title}: "{relation}" edges from {" to ".join(described)}')

    used = [key, *(end.column for end in (*role.ends, *role.spare))]
    contents, left_out = _contents([column for column in table.columns if column not in used])
    left_out += [f'"{end.column.name}" (ids of {types[end.target]})' for end in role.spare if end.target]
    if key:
        graph["nodes"].append({"data": table.data, "type": types[table], "column": key.name, **contents})
        notes.append(f'{title}: "{types[table]}" nodes with the id "{key.name}"')
        if len(key.distinct) < len(key.values):
            notes.append(
                f'{title}: "{key.name}" has repeated ids, which stop a build unless it keeps the first'
            )
        for end in role.ends:
            assert end.target
            relation = names.subject(end.column.name) or end.column.name.replace(":", "_")
            add_edge(relation, [End(key, table, 1.0), end], [types[table], types[end.target]], {})
    else:
        add_edge(table.name, role.ends, _end_types(role, types), contents)
    notes.extend(f"{title}: {note}" for note in _guesses(table, left_out))


def _described(end: End, kind: str) -> str:
    found = "no table lists them" if end.target is None else f"{int(100 * end.share)}% of its ids found"
    return f'"{end.column.name}" ({kind}; {found})'


def _end_types(role: Role, types: dict[Sample, str]) -> list[str]:
    """Ends that no table lists share a type unless their names, or their values, set them apart."""
    first, second = (end.column for end in role.ends)
    subjects = [names.subject(column.name) if role.table.has_header else "" for column in (first, second)]
    is_typed = all(headings.is_id(column.name) for column in (first, second))
    overlap = pc.is_in(first.distinct, second.distinct).true_count
    have_kin_names = len(set(subjects)) > 1 and not headings.name_two_kinds(first.name, second.name)
    are_alike = have_kin_names or (overlap and not (is_typed or first.is_whole))
    if are_alike and not any(end.target for end in role.ends):
        subjects = ["", ""]
    return [
        types[end.target] if end.target else _unused(subject or "node", list(types.values()))
        for end, subject in zip(role.ends, subjects, strict=True)
    ]


def _contents(columns: Sequence[Column]) -> tuple[dict[str, Any], list[str]]:
    labels = [label for column in columns if (label := features.label(column))][:1]
    chosen, left_out = [], []
    for column in columns:
        if labels and column.name == labels[0]["column"]:
            continue
        found = "a mask's name" if labels and column.name in USUAL_MASKS else features.transformation(column)
        if isinstance(found, str):
            left_out.append(f'"{column.name}" ({found})')
        else:
            chosen.append({"column": column.name, "transformation": found})
    return {key: items for key, items in (("features", chosen), ("labels", labels)) if items}, left_out


def _guesses(table: Sample, left_out: list[str]) -> list[str]:
    data, skipped = table.data, table.data.get("skip_rows", 0)
    guesses = {
        "there is no header row, so the columns are numbered in column_names": not table.has_header,
        f"the table is taken to begin at line {skipped + 1}": "skip_rows" in data,
        f"read as null: {', '.join(data.get('null_values', ()))}": "null_values" in data,
        f"judged by its first {table.columns[0].rows:,} rows": not table.is_complete,
        f"columns left out: {', '.join(left_out)}": left_out,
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
