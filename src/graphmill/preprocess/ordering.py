"""Which steps may follow which. A chain that would waste one of its steps is refused before any runs."""

from collections.abc import Sequence

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.layout import Layout

# A layout is built on the arcs as they stand, so these families, which move or remove arcs, come first.
# A family in neither list, such as one that only changes features, may stand anywhere.
_CHANGE_ARCS = ("sparsify", "partition", "reorder")
_ATTACH_LAYOUTS = ("reconstruct", "reorganize")
AUTO = "auto"


def _family(step: str) -> str:
    return step.partition(",")[0].partition(":")[0]


def _replaces_arcs(step: str) -> bool:
    name, *settings = step.split(",")
    return name == "quantize:binary-dgcnn" and "k=0" not in settings


def _conflict(earlier: str, later: str) -> str | None:
    """Why `later` cannot follow `earlier`, if it cannot."""
    if _family(earlier) not in _ATTACH_LAYOUTS:
        return None
    if _family(later) in _CHANGE_ARCS or _replaces_arcs(later):
        return "it moves the arcs that the layout was built on, which would discard the layout"
    if _family(later) == _family(earlier):
        return "a graph has one layout, so the first would be discarded"
    if _family(later) in _ATTACH_LAYOUTS:
        return "an aggregation runs over blocks or over merged neighbours, so one of the two would be wasted"
    return None


def _working_order(steps: Sequence[str]) -> str:
    layouts = [step for step in steps if _family(step) in _ATTACH_LAYOUTS]
    return ", then ".join([*(step for step in steps if step not in layouts), layouts[-1]])


def check_order(steps: Sequence[str]) -> None:
    for index, later in enumerate(steps):
        for earlier in steps[:index]:
            needs_rows = _family(later) in (*_CHANGE_ARCS, *_ATTACH_LAYOUTS, AUTO) or _replaces_arcs(later)
            if _family(earlier) == AUTO and needs_rows:
                raise InputError(f"{later} cannot follow auto, which chooses the order and the layout itself")
            if _family(earlier) == _family(later) == "partition":
                raise InputError(f"{later} cannot follow {earlier}: its parts would replace those; keep one")
            if _family(earlier) == "sparsify" and _replaces_arcs(later):
                raise InputError(f"{later} replaces the edges. An order that works: {later}, then {earlier}")
            if reason := _conflict(earlier, later):
                raise InputError(
                    f"{later} cannot follow {earlier}: {reason}. An order that works: {_working_order(steps)}"
                )


def _maker(graph: Graph, layout: Layout) -> str:
    made = [record.step for record in graph.history if _family(record.step) == layout.family]
    return made[-1] if made else f"{layout.family}:{layout.kind}"


def check_order_after(graph: Graph, steps: Sequence[str]) -> None:
    """As `check_order`, for the layouts that `graph` has already."""
    for layout in graph.topology.layouts.values():
        earlier = _maker(graph, layout)
        for later in steps:
            if reason := _conflict(earlier, later):
                raise InputError(
                    f"{later} cannot follow {earlier}, which this graph has been through: {reason}. "
                    f"An order that works, from the graph before {earlier}: "
                    f"{_working_order([earlier, *steps])}"
                )
