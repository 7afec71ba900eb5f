"""From the files and folders that the user named to tables."""

import os
from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError
from ...io.options import ReadOptions
from ..storage import Prefix
from . import names
from .dialect import NotATable
from .samples import Sample, describe

_MOST_COMPARED = 50


def load_tables(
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
        layout = repr((os.path.dirname(path), table.name, names.suffix(path), table.headings, table.dialect))
        if tables.setdefault(layout, table) is not table:
            tables[layout].data["files"] += table.data["files"]
    loaded = []
    for table in tables.values():
        try:
            table.load()
            loaded.append(table)
        except NotATable as reason:
            notes.append(f"{table.title}: left out, as {reason}")
    _name_by_suffix(loaded)
    return loaded


def _name_by_suffix(tables: list[Sample]) -> None:
    """In `shop.user` and `shop.item`, it is the suffix that says what a table holds."""
    suffixes = {table: names.suffix(table.data["files"][0]) for table in tables}
    for name in {table.name for table in tables}:
        namesakes = [table for table in tables if table.name == name]
        if len({suffixes[table] for table in namesakes}) > 1:
            for table in namesakes:
                table.name = suffixes[table] or name


def _table_paths(base: Prefix, path: str, options: ReadOptions) -> list[str]:
    """A folder is one table, unless what it holds has unlike names and is not all of one layout."""
    if base.is_file(path):
        return [path]
    if not base.is_folder(path):
        raise InputError(f"there is no file {os.path.normpath(str(base / path))}")
    depth = len(Path(path).parts)
    inside = dict.fromkeys(Path(*Path(file.name).parts[: depth + 1]) for file in base.find(path))
    by_name = {(names.table_name(one.name), names.suffix(one.name)): one.as_posix() for one in inside}
    if len({_layout(base, one, options) for one in list(by_name.values())[:_MOST_COMPARED]}) < 2:
        return [path]
    return [found for one in inside for found in _table_paths(base, one.as_posix(), options)]


def _layout(base: Prefix, path: str, options: ReadOptions) -> frozenset[str]:
    try:
        return frozenset(describe(base, path, options).headings)
    except InputError:
        return frozenset()
