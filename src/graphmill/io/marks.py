"""What a format has no place for, kept in comments that other tools skip: `# graphmill KEY: a/b/c`.

Items are percent-encoded, so no spreadsheet finds a cell among them. A long list goes on under the same
key, since some C readers stop skipping a comment after 200 characters.
"""

import contextlib
import itertools
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from ..errors import InputError, file_error
from ..graph.build import EdgeList
from ..graph.graph import Graph
from ..graph.grouping import take
from ..graph.ids import IdColumn, Ids, id_column, is_text, joined, number_ids
from ..runtime.arrays import Array
from .tables.blocks import TextFile

Marks = dict[str, list[str]]

_MARK = re.compile(r"[#%c] graphmill ([a-z ]+): ?([^,;\s]*)[,;\s]*")  # a spreadsheet pads lines
_WIDTH = 150


def as_comments(marks: Marks, marker: str) -> bytes:
    lines = []
    for key, items in marks.items():
        text = "/".join(quote(item, safe=":[]") for item in items)
        starts = range(0, len(text), _WIDTH)
        lines += [f"{marker} graphmill {key}: {text[at : at + _WIDTH]}\n" for at in starts]
    return "".join(lines).encode()


def from_comments(comments: Iterable[str]) -> Marks:
    texts: Marks = {}
    for match in filter(None, map(_MARK.fullmatch, comments)):
        texts.setdefault(match[1], []).append(match[2])
    return {key: list(map(unquote, "".join(parts).split("/"))) for key, parts in texts.items()}


def of_file(file: TextFile, markers: str) -> Marks:
    texts = (line.text for line in file.lines())
    return from_comments(itertools.takewhile(lambda text: text[:1] in markers, texts))


def of_isolated(graph: Graph) -> Marks:
    isolated = np.flatnonzero(graph.degrees("out") + graph.degrees("in") == 0)
    return of_ids("isolated", graph.id_index.take(isolated)) if len(isolated) else {}


def of_ids(key: str, ids: IdColumn) -> Marks:
    """The first item says how the others are written."""
    if is_text(ids):
        return {key: ["text", *ids.to_pylist()]}
    if key == "ids" and np.array_equal(ids, np.arange(len(ids))):
        return {key: ["below", str(len(ids))]}
    return {key: ["integers", *map(str, ids.tolist())]}


def _listed(marks: Marks, key: str, path: Any, count: int | None) -> Ids:
    """`count` is how many there must be."""
    kind, *items = marks[key]
    with contextlib.suppress(ValueError):
        values: Any = items if kind == "text" else list(map(int, items))
        if kind == "below" and values == [count]:
            return Ids.numbered(values[0], 0)
        if kind in ("text", "integers") and count in (None, len(values)):
            return Ids.given(id_column(values, key))
    raise misfit(path, key)


def misfit(path: Any, key: str) -> InputError:
    return file_error(path, f"its `graphmill {key}` comments do not fit it; delete them if it was edited")


def restored(edges: EdgeList, marks: Marks, path: Any) -> EdgeList:
    edges.ids, moved = restored_ids(edges.ids, marks, path)
    if moved is not None:
        edges.sources, edges.targets = take(moved, edges.sources), take(moved, edges.targets)
    return edges


def restored_ids(ids: Ids, marks: Marks, path: Any) -> tuple[Ids, Array | None]:
    """With the isolated vertices, and as they were before any numbering; and where each of `ids` went."""
    moved = None
    if "isolated" in marks:
        both = [joined([ids.column, _listed(marks, "isolated", path, None).column])]
        count, ids = len(ids), number_ids(both)
        moved = both[0][:count]
    if "ids" in marks:
        are_numbers = ids.is_numbered_from(0) or ids.is_numbered_from(1)
        ids = _listed(marks, "ids", path, len(ids) if are_numbers else -1)
    return ids, moved
