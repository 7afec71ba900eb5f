"""Raw id mappings: Parquet files with the user's id of each numbered vertex."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import file_error
from ...graph.ids import Ids, id_column
from ...runtime.arrays import Array
from ...runtime.phases import notice
from ..tables.parquet import all_rows
from .chunks import open_parquet
from .names import RAW_IDS

RAW_ID = "raw_id"
_NAMES = (("orig", "new"), ("node_str_id", "node_int_id"))


def files_below(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*.parquet") if file.is_file() and file.name[0] not in "._")


def files_of_type(folder: Path, name: str) -> list[Path]:
    """By the folders' names, for a graph whose metadata does not list them."""
    return [] if "/" in name or name in ("", ".", "..") else files_below(folder / RAW_IDS / name)


def _mapping(path: Path) -> Any:
    with open_parquet(path) as file:
        found = file.schema_arrow.names
        names = next((pair for pair in _NAMES if all(found.count(name) == 1 for name in pair)), None)
        if names is None:
            raise file_error(path, f"expected the columns orig and new, not {found}")
        table = all_rows(file, list(names)) if file.metadata.num_rows else file.schema_arrow.empty_table()
        raw, numbers = table.select(names).columns
        if pa.types.is_float16(raw.type):
            raise file_error(path, "16-bit floats cannot hold ids exactly; store integers or text")
        if not (pa.types.is_integer(raw.type) or pa.types.is_floating(raw.type)):
            raw = raw.cast(pa.large_string())
            raw.validate(full=True)  # reading does not check that text is UTF-8
        return pa.table([raw, numbers.cast(pa.int64()).fill_null(-1)], names=_NAMES[0])


def check_mapping(files: Sequence[Path], name: str, count: int) -> None:
    rows = 0
    for path in files:
        with open_parquet(path) as file:
            rows += file.metadata.num_rows
    if files and rows != count:
        raise file_error(files[0].parent, f"these files map {rows:,} ids, but {name!r} has {count:,} nodes")


def _in_order(files: Sequence[Path], name: str, count: int) -> Any:
    check_mapping(files, name, count)
    tables = [table for table in map(_mapping, files) if len(table)]
    try:
        raw, numbers = pa.concat_tables(tables, promote_options="permissive").columns
    except pa.ArrowException:
        raise file_error(files[0].parent, "these files hold raw ids of different types") from None
    numbers, expected = numbers.to_numpy(), np.arange(count)
    if np.array_equal(numbers, expected):
        return raw
    order = np.argsort(numbers)
    if not np.array_equal(numbers[order], expected):
        raise file_error(files[0].parent, f"the new ids of {name!r} must be 0 to {count - 1}, once each")
    return raw.take(order)


def read_raw_ids(files: Sequence[Path], name: str, count: int) -> tuple[Ids, dict[str, Array]]:
    """The ids of one type; or its row numbers, with a column of raw ids, if those cannot serve."""
    if not (files and count):
        return Ids.numbered(count, 0), {}
    raw = _in_order(files, name, count)
    if pa.types.is_floating(raw.type) and not pc.all(pc.equal(raw, pc.floor(raw))).as_py():
        raw = raw.cast(pa.large_string())
    if pc.count_distinct(raw).as_py() == count:  # which leaves out nulls
        return Ids(id_column(raw, f"{files[0].parent}: orig")), {}
    notice(
        f"some raw ids of {name!r} are repeated or missing, so its vertices are numbered from 0, "
        f"and the raw ids are in the column {RAW_ID}"
    )
    return Ids.numbered(count, 0), {RAW_ID: np.array(raw.to_pylist(), object)}
