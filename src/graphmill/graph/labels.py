"""Values that carry labels, matched to vertices by id and to edges by their rows or their ends.

A Series, a data frame and a dictionary carry labels. Position is for everything else.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array
from .edge_order import InputRows
from .ids import Ids

if TYPE_CHECKING:
    from .graph import Graph


def is_pandas(values: Any) -> bool:
    return hasattr(values, "iloc")


def has_labels(values: Any) -> bool:
    return is_pandas(values) or isinstance(values, Mapping)


def is_default(index: Any) -> bool:
    """Whether it is 0, 1, 2, ... with no name, as pandas numbers rows that were given no labels."""
    is_numbers = index.name is None and index.dtype.kind == "i"
    return is_numbers and np.array_equal(index, np.arange(len(index)))


def _rows_of(values: Any, rows: Array) -> Any:
    if is_pandas(values):
        return values.iloc[rows]
    listed = list(values.values())
    return [listed[row] for row in rows.tolist()]


def _first(labels: Any, is_meant: Array) -> str:
    return repr(labels[is_meant][:1].tolist()[0])


# Vertices


def lined_up(ids: Ids, values: Any, what: str = "the values", *, missing: float | None = None) -> Any:
    """`values` in the order of `ids`, if they carry labels; otherwise as they are.

    A vertex that they leave out is an error, or gets the number `missing`.
    """
    if not has_labels(values):
        return values
    if is_pandas(values) and len(values) == len(ids) > 0 and is_default(values.index):
        if not ids.is_numbered_from(0):
            raise InputError(
                f"{what}: its index is 0, 1, 2, ..., which does not say which vertex each row is for. "
                'Index it by id, with .set_index("id") on its frame or, if those numbers are ids, with '
                '.rename_axis("id"); or pass .to_numpy(), if its rows are in the order of graph.ids'
            )
        return values
    labels = values.index if is_pandas(values) else values.keys()
    positions = ids.positions(labels if getattr(labels, "nlevels", 0) == 1 else list(labels), what)
    counts = np.bincount(positions, minlength=len(ids))
    if (counts > 1).any():
        raise InputError(f"{what}: there is more than one value for {_first(ids.values, counts > 1)}")
    if counts.all():
        return _rows_of(values, np.argsort(positions))
    if missing is None:
        raise InputError(f"{what}: there is no value for the vertex {_first(ids.values, counts == 0)}")
    given = np.asarray(_rows_of(values, np.arange(len(values))))
    filled = np.full((len(ids), *given.shape[1:]), missing, given.dtype)
    filled[positions] = given
    return filled


def vertex_columns_by_id(ids: Ids, columns: Any, given_ids: Any = None) -> dict[str, Any]:
    """Where the ids were given as a column of a frame, that frame's other columns go by its rows."""

    def matched(values: Any, what: str) -> Any:
        if is_pandas(given_ids) and is_pandas(values):
            rows = given_ids.index
            if values.index.equals(rows):
                return values
            if len(values) == len(rows) and rows.isin(values.index).all():
                if rows.isin(given_ids).all() and not np.array_equal(rows, given_ids):
                    raise InputError(
                        f"{what}: its index may hold ids, or the rows of the frame that ids= is from. Pass "
                        "ids=ids.to_numpy() to match it by id, or put it in the order of that frame"
                    )
                return by_row_label(InputRows(rows), values, what)
        return lined_up(ids, values, what)

    items = () if columns is None else columns.items()
    return {name: matched(values, f"the vertex column {name!r}") for name, values in items}


# Edges


def by_row_label(rows: InputRows, values: Any, what: str) -> Any:
    """A Series or frame in the order of `rows`. Anything else is returned as it is."""
    if not is_pandas(values):
        return values
    import pandas as pd

    index, every = values.index, pd.Index(rows.labels)
    wanted = every if rows.kept is None else every[rows.kept]
    if index.nlevels > 1 and None not in index.names and set(index.names) == set(every.names):
        index = index.reorder_levels(every.names)
    if index.equals(wanted):
        return values
    if index.equals(every):
        return values.iloc[rows.kept]
    bare = "pass .to_numpy() if its rows are in the order of the edges"
    if isinstance(rows.labels, range):
        # Had the arrays come from this same sorted or filtered frame, its labels would not be their rows.
        raise InputError(
            f"{what}: the edges were given as bare arrays, so only the index 0..{len(every) - 1} can be "
            f"matched to them. Give the sources and targets as Series of the same frame, or {bare}"
        )
    if not (index.is_unique and every.is_unique):
        raise InputError(
            f"{what}: its index differs from that of the edges' rows, and labels repeat, so it cannot be "
            f"matched. Call .reset_index(drop=True) on the frame before making the graph, or {bare}"
        )
    if (is_unknown := every.get_indexer(index) < 0).any():
        raise InputError(
            f"{what}: its index has {_first(index, is_unknown)}, but no edge came from a row with that "
            f"label. Take it from the frame that the graph was made from, or {bare}"
        )
    found = index.get_indexer(wanted)
    if (found < 0).any():
        raise InputError(f"{what}: there is no value for the edge of the row {_first(wanted, found < 0)}")
    return values.iloc[found]


def ends_by_label(sources: Any, targets: Any, labels: Any = None) -> tuple[Any, Any, Any]:
    """The two ends with their rows matched, and those rows' labels; None if they have none."""
    if labels is None:
        labels = next((ends.index for ends in (sources, targets) if is_pandas(ends)), None)
    rows = InputRows(labels)
    return by_row_label(rows, sources, "the sources"), by_row_label(rows, targets, "the targets"), labels


def _by_ends(graph: "Graph", values: Any, what: str) -> Any:
    """Parallel edges share their pair's value, unless the pairs are just those of `edges()`."""

    def keys(sources: Array, targets: Array) -> Array:
        if not graph.directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        return sources.astype(np.int64) * graph.num_vertices + targets

    pairs = list(values.index if is_pandas(values) else values)
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        raise InputError(f"{what}: the keys of a dictionary of edges must be (source, target) pairs")
    given = keys(*(graph.id_index.positions([pair[end] for pair in pairs], what) for end in (0, 1)))
    wanted = keys(*graph.topology.edge_positions())
    if np.array_equal(given, wanted):
        return _rows_of(values, np.arange(len(given)))
    order = np.argsort(given, kind="stable")
    if len(repeats := order[1:][np.diff(given[order]) == 0]):
        raise InputError(f"{what}: there is more than one value for the edge {pairs[repeats[0]]!r}")
    if len(unknown := np.flatnonzero(~np.isin(given, wanted))):
        raise InputError(f"{what}: {pairs[unknown[0]]!r} is not an edge of this graph")
    if (is_lacking := ~np.isin(wanted, given)).any():
        source, target = (_first(ends, is_lacking) for ends in graph.edges())
        raise InputError(f"{what}: there is no value for the edge ({source}, {target})")
    return _rows_of(values, order[np.searchsorted(given[order], wanted)])


def by_edge(graph: "Graph", values: Any, what: str) -> Any:
    """`values` in the order of `edges()`, if they carry labels; otherwise as they are."""
    if not has_labels(values):
        return values
    order = graph.topology.edge_order
    rows = InputRows() if order is None else order.rows
    if isinstance(values, Mapping) or values.index.nlevels == 2 != getattr(rows.labels, "nlevels", 1):
        return _by_ends(graph, values, what)
    if rows.labels is None:
        raise InputError(
            f"{what}: this graph was read from a file, or its edges were merged or come from several tables, "
            'so a Series cannot be matched to them by row. Name a column, as in with_weights("km"); make the '
            "graph with Graph.from_pandas; index the Series by (source, target) pairs; or pass .to_numpy() "
            "if its rows are in the order of graph.edges()"
        )
    return by_row_label(rows, values, what)


def names_its_rows(values: Any) -> bool:
    """Whether it is a data frame or a series whose index or column `id` says which row is whose."""
    if not is_pandas(values):
        return False
    is_counting = values.index.name is None and np.array_equal(values.index, np.arange(len(values)))
    return not is_counting or "id" in getattr(values, "columns", ())
