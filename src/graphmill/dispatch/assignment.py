"""`partition_assignment/`: for each vertex type, a text file whose line i is the part of vertex i."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ..errors import InputError, file_error
from ..io.chunked.integer_text import integer_columns, line_of_row
from ..io.results import result_column
from ..io.streams import is_pipe
from ..preprocess.partition.common.saved import MANIFEST
from ..runtime.arrays import Array

ASSIGNMENT, META = "partition_assignment", "partition_meta.json"
_VERSION = "1.0.0"


class SavedAssignment(NamedTuple):
    folder: Path
    parts: int
    algorithm: str | None


def part_dtype(parts: int) -> np.dtype[Any]:
    """Narrow, because NumPy sorts such keys in linear time."""
    return np.min_scalar_type(parts - 1)


def is_by_id(path: Path) -> bool:
    """Whether an assignment is a table of ids and parts, or a folder of graphmill's own parts."""
    return is_pipe(path) or path.is_file() or (path / MANIFEST).exists()


def find_saved(path: Path, parts: int | None) -> SavedAssignment:
    """`path` is the folder of text files, or the one above it."""
    folder = path / ASSIGNMENT if (path / ASSIGNMENT).is_dir() else path
    if not folder.is_dir():
        wanted = f"a folder with {META} and a .txt file for each vertex type, or a table of ids and parts"
        raise file_error(path, f"there is no such file or folder; expected {wanted}")
    if not (folder / META).exists():
        if parts is None:
            raise file_error(folder, f"there is no {META}, so give the number of parts")
        return SavedAssignment(folder, parts, None)
    return _described(folder, parts)


def _described(folder: Path, parts: int | None) -> SavedAssignment:
    from ..io.chunked.document import Count, Document, Place, Text, load  # which loads Pydantic

    class Meta(Document):
        version: Text = _VERSION
        num_parts: Count
        algo_name: Text = "metis"

    meta, top = load(Meta, folder / META), Place(folder / META)
    if meta.version != _VERSION:
        raise top.at("version").error(f"must be {_VERSION!r}, not {meta.version!r}")
    if meta.num_parts == 0 or parts not in (None, meta.num_parts):
        wanted = f"the {parts} that were asked for" if meta.num_parts else "at least 1"
        raise top.at("num_parts").error(f"is {meta.num_parts}, not {wanted}")
    return SavedAssignment(folder, meta.num_parts, meta.algo_name)


def _read_type(path: Path, name: str, count: int, parts: int) -> Array:
    if not path.is_file():
        raise file_error(path, f"there is no such file, and it must give the parts of the type {name!r}")
    owners, rows = [np.empty(0, part_dtype(parts))], 0
    for (block,) in integer_columns(path, 1, "one part number"):
        if len(wrong := np.flatnonzero((block < 0) | (block >= parts))):
            cause = f"{block[wrong[0]]} is no part; they are numbered from 0 to {parts - 1}"
            raise file_error(path, cause, line_of_row(path, 1, rows + int(wrong[0])))
        owners.append(block.astype(part_dtype(parts)))
        rows += len(block)
    if rows != count:
        raise file_error(path, f"it has {rows:,} part numbers, but {name!r} has {count:,} vertices")
    return np.concatenate(owners)


def read_assignment(saved: SavedAssignment, counts: Mapping[str, int]) -> dict[str, Array]:
    return {
        name: _read_type(saved.folder / f"{name}.txt", name, n, saved.parts) for name, n in counts.items()
    }


def by_type(assignment: Any, counts: Mapping[str, int], parts: int) -> dict[str, Array]:
    """From one part number for each vertex, type after type."""
    total = sum(counts.values())
    try:
        owners = np.asarray(assignment)
    except ValueError:
        owners = np.empty(0, object)
    if owners.shape != (total,) or owners.dtype.kind not in "iu":
        found = f"{owners.dtype} of shape {owners.shape}"
        raise InputError(f"the assignment must be a whole number for each of {total:,} vertices, not {found}")
    if owners.min() < 0 or owners.max() >= parts:
        at = int(((owners < 0) | (owners >= parts)).argmax())
        raise InputError(f"the assignment has {owners[at]} at index {at}; parts go from 0 to {parts - 1}")
    pieces = np.split(owners.astype(part_dtype(parts)), np.cumsum(list(counts.values()))[:-1])
    return dict(zip(counts, pieces, strict=True))


def write_assignment(folder: Path, owners: Mapping[str, Array], parts: int, method: str | None) -> None:
    for name, own in owners.items():
        with (folder / f"{name}.txt").open("wb") as file:
            csv.write_csv(
                pa.table({"part": result_column(own)}), file, csv.WriteOptions(include_header=False)
            )
    algorithm = "random" if method in ("random", "hash") else "metis"  # DGL refuses any other name
    (folder / META).write_text(json.dumps({"algo_name": algorithm, "num_parts": parts, "version": _VERSION}))
