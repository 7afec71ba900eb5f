"""The layouts and packed columns that a store can hold, by the names that it has for them."""

from typing import Any

from ...graph.blocks import Blocks
from ...graph.layout import Layout, require
from ...graph.merged import Merged
from ...graph.packed_codes import Indexed, Levels
from ...graph.packed_parts import Mixed, Projected
from ...graph.parts import Parts

_LAYOUTS: dict[str, type[Layout]] = {one.kind: one for one in (Blocks, Merged, Parts)}
_PACKED = {one.kind: one for one in (Levels, Indexed, Projected, Mixed)}


def layout_class(kind: str) -> type[Layout]:
    require(kind in _LAYOUTS, f"no layout is called {kind!r}")
    return _LAYOUTS[kind]


def packed_class(kind: str) -> Any:
    require(kind in _PACKED, f"no packed column is of the kind {kind!r}")
    return _PACKED[kind]
