"""Which steps may follow which. A chain that would waste one of its steps is refused before any runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.parts import Parts

if TYPE_CHECKING:
    from .step import Step

AUTO = "auto"


def _conflict(layout_family: str, later: "Step") -> str | None:
    """Why `later` cannot follow a step of that family, which made a layout; if it cannot."""
    if later.moves_arcs or later.replaces_arcs:
        return "it moves the arcs that the layout was built on, which would discard the layout"
    if later.family == layout_family:
        return "a graph has one layout, so the first would be discarded"
    if later.makes_layout:
        return "an aggregation runs over blocks or over merged neighbours, so one of the two would be wasted"
    return None


def _working_order(steps: Sequence["Step"], earlier_layout: str = "") -> str:
    layouts = [earlier_layout, *(str(step) for step in steps if step.makes_layout)]
    return ", then ".join([*(str(step) for step in steps if not step.makes_layout), layouts[-1]])


def check_order(steps: Sequence["Step"]) -> None:
    for index, later in enumerate(steps):
        needs_rows = later.moves_arcs or later.replaces_arcs or later.makes_layout or later.family == AUTO
        for earlier in steps[:index]:
            if earlier.family == AUTO and needs_rows:
                raise InputError(f"{later} cannot follow auto, which chooses the order and the layout itself")
            if earlier.family == later.family == Parts.family:
                raise InputError(f"{later} cannot follow {earlier}: its parts would replace those; keep one")
            if earlier.family == "sparsify" and later.replaces_arcs:
                raise InputError(f"{later} replaces the edges. An order that works: {later}, then {earlier}")
            if earlier.makes_layout and (reason := _conflict(earlier.family, later)):
                raise InputError(
                    f"{later} cannot follow {earlier}: {reason}. An order that works: {_working_order(steps)}"
                )


def check_order_after(graph: Graph, steps: Sequence["Step"]) -> None:
    """As `check_order`, for the layouts that `graph` has already."""
    for layout in graph.topology.layouts.values():
        for later in steps:
            if not isinstance(layout, Parts) and (reason := _conflict(layout.family, later)):
                logged = [one.step for one in graph.history if one.step.startswith(f"{layout.family}:")]
                earlier = logged[-1] if logged else f"its {layout.family} step"
                raise InputError(
                    f"{later} cannot follow {earlier}, which this graph has been through: {reason}. "
                    f"An order that works, from the graph before {earlier}: {_working_order(steps, earlier)}"
                )
