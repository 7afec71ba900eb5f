"""What the comments above an edge list say of it, in the styles of SNAP and KONECT."""

import re
from typing import Any

import numpy as np

from ...graph.build import sides
from ...graph.ids import Ids, is_text
from ...runtime.arrays import Array
from ...runtime.phases import notice
from ...wording import option
from ..tables.blocks import Line, TextFile

_SYMMETRIC = re.compile(
    r"[#%]+\s*(sym|symmetric|bip|((graph|type)\W+)?undirected|directed\W+false)\b", re.IGNORECASE
)
_SNAP_COUNTS = re.compile(r"#\s*(?:(?:Nodes|Vertices):\s*[\d,]+\s+)?Edges:\s*(\d[\d,]{0,24})", re.IGNORECASE)
_KONECT_KIND = re.compile(r"%\s*(a?sym|bip)\b", re.IGNORECASE)
_KONECT_COUNTS = re.compile(r"%\s*(\d{1,19})\s+(\d{1,18})\s+\d+$")


def konect_kind(comments: list[Line]) -> str:
    match = _KONECT_KIND.match(comments[0].text) if comments else None
    return match[1].lower() if match else ""


def say_undirected(comments: list[Line]) -> bool:
    return any(_SYMMETRIC.match(line.text) for line in comments[:100])


def check_edge_count(file: TextFile, comments: list[Line], rows: int) -> bool:
    """Returns whether there is a count. Some files list both directions, and count one."""
    konect = [(line, _KONECT_COUNTS.match(line.text)) for line in comments[1:2] if konect_kind(comments)]
    counts = [*konect, *((line, _SNAP_COUNTS.match(line.text)) for line in comments[:100])]
    for line, match in counts:
        if match and rows not in (declared := int(match[1].replace(",", "")), 2 * declared):
            cure = f"if it is whole, pass {option('skip_rows', line.number)}"
            if say_undirected(comments):
                cure += f" and {option('undirected', True)}"
            raise file.error(
                f"this line declares {declared:,} edges, but the file has {rows:,}; {cure}", line.number
            )
    return any(match for _, match in counts)


def right_side_shift(file: TextFile, comments: list[Line], ends: list[Any]) -> int:
    """KONECT numbers both sides of a bipartite graph from 1; the right side moves up past the left."""
    parts = (part for end in ends for part in end.parts())
    if any(is_text(part) or part.min(initial=1) < 1 or part.max(initial=1) >= 2**62 for part in parts):
        raise file.error("the ids of a bipartite KONECT file must be integers from 1")
    declared = [int(match[2]) for line in comments[1:2] if (match := _KONECT_COUNTS.match(line.text))]
    shift = max([0, *declared, *(int(part.max(initial=0)) for part in ends[0].parts())])
    notice(f"{file.path} is bipartite: {shift:,} was added to the ids of its second column")
    return shift


def sides_of(ids: Ids, shift: int | None) -> dict[str, Array]:
    on_left = int(np.searchsorted(ids.values, shift, side="right")) if shift else 0
    return {} if shift is None else sides(on_left, len(ids) - on_left)
