"""Which weights an algorithm uses: what its `weighted` keyword means, and what it needs of them."""

import math
import re
from numbers import Number
from typing import Any

import numpy as np

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.typed_columns import TypedColumns
from ..graph.views import kept, weight_range
from ..io.formats.store_sections import CopiedSection
from ..runtime.arrays import Array
from ..wording import by_interface, option

_NO_QUANTITY = re.compile(r"(.*[\W_])?(id|mask)|key|index|unnamed: 0|date|timestamp|year", re.IGNORECASE)


def chosen_weights(graph: Graph, weighted: bool | str | None) -> tuple[Graph, bool]:
    """The graph with the weights that `weighted` names, and whether they were asked for."""
    if not isinstance(weighted, str):
        if not (weighted is None or (isinstance(weighted, int | np.bool_) and weighted in (0, 1))):
            raise InputError(
                f"weighted must be True, False or an edge column's name, not this {type(weighted).__name__}; "
                "for an array of weights, use graph.with_weights"
            )
        return graph, bool(weighted)
    if weighted not in graph.edge_columns:
        is_own = weighted == "weight" and graph.weights is not None
        return graph if is_own else graph.with_weights(weighted), True
    return kept(graph, f"weighted by {weighted}", lambda: graph.with_weights(weighted)), True


def default_weights(graph: Graph, weighted: bool | str | None, what: str) -> Graph:
    """As `chosen_weights`, for an algorithm that uses a graph's weights unless `weighted` is False."""
    graph, is_asked_for = chosen_weights(graph, weighted)
    if graph.weights is not None:
        if is_asked_for or weighted is None:
            return graph
        return kept(graph, "unweighted", lambda: graph.with_weights(None))
    if is_asked_for:
        raise _lacks_weights(graph, what)
    if weighted is None and not graph.declines_weights and (choices := _column_choices(graph)):
        none = by_interface(python=option("weighted", False), command_line=option("weight_column", "none"))
        raise InputError(f"{what} uses weights, and the graph has none{choices}, or {none} for weights of 1")
    return graph


def _holds_numbers(column: Any) -> bool:
    if isinstance(column, CopiedSection):
        section = column.section
        return (
            section["encoding"] == "raw"
            and len(section["shape"]) == 1
            and np.dtype(section["dtype"]).kind in "iuf"
        )
    if column.ndim != 1:
        return False
    if column.dtype != object or not isinstance(column, np.ndarray):
        return column.dtype.kind in "iuf"
    first = next((value for value in column if value is not None), None)  # decimals, or integers with gaps
    return isinstance(first, Number) and not isinstance(first, bool)


def _is_on_every_edge(graph: Graph, name: str) -> bool:
    columns = graph.held_edge_columns
    if not isinstance(columns, TypedColumns):
        return True
    return all(name in columns.tables[key] for key, count in columns.counts.items() if count)


def _column_choices(graph: Graph) -> str:
    """The end of a sentence that names the edge columns that could be meant as weights; empty if none."""

    def find() -> list[str]:
        columns = graph.edge_columns
        numeric = [
            name for name in columns if _is_on_every_edge(graph, name) and _holds_numbers(columns[name])
        ]
        names = dict.fromkeys([*numeric, *graph.origin.unmerged])
        return [name for name in names if not _NO_QUANTITY.fullmatch(name)]

    if not (names := kept(graph, "possible weights", find)):
        return ""
    keyword = by_interface(python="weighted", command_line="weight_column")
    choices = " or ".join(option(keyword, name) for name in names)
    return f", but its edges have numbers in {', '.join(map(repr, names))}; pass {choices}"


def _lacks_weights(graph: Graph, what: str) -> InputError:
    return InputError(f"{what} needs a graph with weights; this one has none{_column_choices(graph)}")


def refuse_edge(graph: Graph, wrong: Array, need: str) -> None:
    if graph.weights is not None and wrong.any():
        source, target, weight = (part[wrong][:1].tolist()[0] for part in (*graph.edges(), graph.weights))
        raise InputError(f"{need}; {source!r} -> {target!r} has {weight}")


def require_weights(graph: Graph, what: str, *, at_least: float = -math.inf, positive: bool = False) -> None:
    """An error unless the graph has weights, all finite and within the bound."""
    if graph.weights is None:
        raise _lacks_weights(graph, what)
    lowest, highest = weight_range(graph)
    if lowest < at_least or (positive and lowest <= 0) or math.isinf(lowest) or math.isinf(highest):
        bound = " above 0" if positive else f" of at least {at_least:g}" if at_least > -math.inf else ""
        wrong = np.isinf(graph.weights) | (graph.weights <= 0 if positive else graph.weights < at_least)
        refuse_edge(graph, wrong, f"{what} needs finite weights{bound}")
    if highest and not 1e-150 < highest < 1e150:
        raise InputError(f"{what} cannot add up and divide weights as far from 1 as {highest}; rescale them")


def strengths(graph: Graph, weighted: bool | str, what: str) -> tuple[Graph, bool]:
    """As `chosen_weights`, where any weights that are asked for must be finite and at least 0."""
    graph, weighted = chosen_weights(graph, weighted)
    if weighted:
        require_weights(graph, f"weighted {what}", at_least=0)
    return graph, weighted
