"""A partition's folder: its manifest, and the names of its files. docs/reference/folders.md specifies it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....errors import InputError, file_error
from ....graph.graph import Graph
from ....graph.typed_ids import TypedIds
from ....runtime.checks import whole_number
from ....wording import by_interface, option
from ...catalog import parse_step
from .assignment_files import Table, read_table
from .base import MOST_PARTS, Partitioning, VertexCut

FORMAT, VERSION = "graphmill-partition", 1
MANIFEST, ASSIGNMENT, MASTERS = "partition.json", "assignment.parquet", "masters.parquet"


class Saved(NamedTuple):
    """An assignment by id. `step` is None for a bare table, and `masters` unless a vertex cut has them."""

    step: Partitioning | None
    parts: int
    assignment: Table
    masters: Table | None

    @property
    def cuts_vertices(self) -> bool:
        return {"src", "dst"} <= self.assignment.columns.keys()


def manifest(
    graph: Graph, step: Partitioning | None, parts: int, kind: str, metrics: Mapping[str, float]
) -> str:
    described = {
        "format": FORMAT,
        "version": VERSION,
        "kind": kind,
        "parts": parts,
        "method": step and step.method,
        "parameters": step.parameters if step else {},
        "graph": {"vertices": graph.num_vertices, "edges": graph.num_edges, "directed": graph.directed},
        "metrics": dict(metrics),
    }
    return json.dumps(described, indent=2) + "\n"


def _read_manifest(path: Path) -> tuple[Partitioning | None, int, bool]:
    try:
        found: Any = json.loads(path.read_bytes())
        if found["format"] != FORMAT:
            raise ValueError("its format is another")
        if (version := whole_number("version", found["version"], 1)) > VERSION:
            raise InputError(
                f"it is of version {version}, and this graphmill reads {VERSION}; upgrade graphmill"
            )
        parts = whole_number("parts", found["parts"], 1, MOST_PARTS)
        step = found["method"] and parse_step(
            f"partition:{found['method']}", found["parameters"] | {"parts": parts}, 0
        )
        return step if isinstance(step, Partitioning) else None, parts, found["kind"] == "vertex-cut"
    except FileNotFoundError:
        raise file_error(
            path.parent,
            f"it has no {MANIFEST}, so `graphmill partition` did not write it; "
            "DistDGL's partition_assignment is only for "
            + by_interface(python="write_distdgl", command_line="--format distdgl"),
        ) from None
    except InputError as error:
        raise file_error(path, str(error)) from None
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise file_error(path, f"not the manifest of a partition ({error})") from None


def _check_range(table: Table, parts: int) -> None:
    values = table.columns["part"]
    if len(wrong := np.flatnonzero((values < 0) | (values >= parts))):
        raise table.error(f"the part {values[wrong[0]]} is outside 0..{parts - 1}", wrong[0])


def read_saved(path: Path, graph: Graph, parts: int | None) -> Saved:
    """A folder or a table. A table has as many parts as its greatest needs, unless `parts` says."""
    ids = graph.id_index
    has_integer_ids = not isinstance(ids, TypedIds) and not ids.is_text and ids.column.dtype == np.int64
    parts = None if parts is None else whole_number("parts", parts, 1, MOST_PARTS)
    if path.is_dir():
        step, count, cuts_vertices = _read_manifest(path / MANIFEST)
        if parts not in (None, count):
            raise file_error(path, f"it has {count:,} parts, not {parts:,}")
        masters = read_table(path / MASTERS, has_integer_ids) if cuts_vertices else None
        saved = Saved(step, count, read_table(path / ASSIGNMENT, has_integer_ids), masters)
        if saved.cuts_vertices != cuts_vertices or (step and isinstance(step, VertexCut) != cuts_vertices):
            raise file_error(path, f"{ASSIGNMENT} is not of the kind that {MANIFEST} says")
    else:
        table = read_table(path, has_integer_ids)
        needed = min(int(table.columns["part"].max(initial=0)) + 1, max(graph.num_vertices, 1))
        saved = Saved(None, parts or needed, table, None)
        if parts is None and len(table.columns["part"]) and table.columns["part"].min() == 1:
            cure = f"subtract 1 from each, or give {option('parts', needed)} if it is meant to be empty"
            raise file_error(path, f"parts count from 0, and no row has that one; {cure}")
    for table in filter(None, [saved.assignment, saved.masters]):
        _check_range(table, saved.parts)
    return saved
