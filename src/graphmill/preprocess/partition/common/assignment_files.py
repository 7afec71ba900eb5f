"""An assignment as a table: CSV or other text, or Parquet. Rows name vertices or edges, and give a part."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....errors import InputError, file_error
from ....graph.ids import IdColumn, id_column, is_text
from ....graph.spellings import is_number
from ....io.compression import split_suffixes
from ....io.options import ReadOptions
from ....io.results import PARQUET_SUFFIXES
from ....io.tables.blocks import TextFile, shown
from ....io.tables.bulk import Column, parse_blocks
from ....io.tables.fields import Block
from ....io.tables.layout import find_layout
from ....io.tables.parquet import read_table as read_parquet
from ....runtime.arrays import Array

_SPELLINGS = {
    "part": "(part|partition|block|cluster)(id)?",
    "id": "id|(vertex|node)(id)?",
    "type": "(vertex|node)?type",
    "src": "(src|source|from)(id)?",
    "dst": "(dst|target|destination|to)(id)?",
    "src_type": "(src|source)type",
    "dst_type": "(dst|target|destination)type",
    "relation": "relation",
}
_EXPECTED = "it needs the columns id and part, or src, dst and part"


class Table(NamedTuple):
    """`lines` has each row's line, if the table is text."""

    name: str
    columns: Mapping[str, IdColumn]
    lines: Array | None = None

    def error(self, cause: str, row: int | None = None) -> InputError:
        if row is None or self.lines is None:
            return file_error(self.name if row is None else f"{self.name}, row {row + 1}", cause)
        return file_error(self.name, cause, int(self.lines[row]))


def _roles(names: Sequence[str]) -> list[str | None]:
    plain = [re.sub(r"[\W_]+", "", name).lower() for name in names]
    return [
        next((role for role, form in _SPELLINGS.items() if re.fullmatch(form, one)), None) for one in plain
    ]


def _checked_roles(path: Path, names: Sequence[str], line: int | None = None) -> dict[str, int]:
    roles = _roles(names)
    found = {role: index for index, role in enumerate(roles) if role}
    for role in found:
        if roles.count(role) > 1:
            raise file_error(path, f"{roles.count(role)} columns could be {role!r}; keep one", line)
    if "part" not in found or not (
        "id" in found or {"src", "dst"} <= found.keys() or len([*filter(None, names)]) == 1
    ):
        raise file_error(path, f"{_EXPECTED}, but has {', '.join(map(shown, names))}", line)
    return found


def _read_text(path: Path, has_integer_ids: bool) -> Table:
    file = TextFile(path, cure="save it as UTF-8")
    layout = find_layout(file, ReadOptions(), unclear_header=True)
    if not layout.width:
        raise file.error("it is empty")
    if layout.names:
        roles = _checked_roles(path, layout.names, layout.header and layout.header.number)
    elif layout.width <= 2 and is_number(layout.rows[0].filled[-1]):
        roles = {"id": 0, "part": 1} if layout.width == 2 else {"part": 0}
    else:
        raise file.error(f"{_EXPECTED}, but starts with {shown(layout.start.text)}", layout.start.number)

    def parse(block: Block) -> tuple[list[Any], Array]:
        fields = {role: block.column(index) for role, index in roles.items()}
        return [
            own.integers("a part" if role == "part" else "an id")
            if role == "part" or (has_integer_ids and role in ("id", "src", "dst"))
            else own.text()
            for role, own in fields.items()
        ], block.row_lines.astype(np.int64)

    columns, lines = [Column() for _ in roles], [np.empty(0, np.int64)]
    # The graph says what the ids are, so those in quotes can be taken exactly.
    dialect = replace(
        layout.dialect, comments_need_gap=not has_integer_ids, keeps_quoted_blanks=not has_integer_ids
    )
    for (values, rows), extent in parse_blocks(file, layout.start, dialect, layout.width, parse):
        lines.append(rows + extent.first_line)
        for column, part in zip(columns, values, strict=True):
            column.append(part)
    taken = {role: column.take() for role, column in zip(roles, columns, strict=True)}
    return Table(str(path), taken, np.concatenate(lines))


def _read_parquet(path: Path) -> Table:
    table = read_parquet(path)
    roles = _checked_roles(path, table.column_names)
    columns = {
        role: id_column(table.column(at), f"{path}: the column {role!r}") for role, at in roles.items()
    }
    if is_text(columns["part"]):
        raise file_error(path, "its parts must be whole numbers, not text")
    return Table(str(path), columns)


def read_table(path: Path, has_integer_ids: bool) -> Table:
    """With no header, a line is an id and a part; or only a part, as METIS writes it."""
    try:
        return (
            _read_parquet(path)
            if split_suffixes(path)[0] in PARQUET_SUFFIXES
            else _read_text(path, has_integer_ids)
        )
    except OSError as error:
        raise file_error(path, error.strerror or str(error)) from None
