"""Other libraries' objects where a graph or a vertex array is expected. None of those is imported here."""

import os
from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.phases import notice
from .ids import Ids, id_column

_CONVERTERS = {
    "networkx": "from_networkx",
    "pandas": "from_pandas",
    "polars": "from_arrow",
    "pyarrow": "from_arrow",
    "scipy": "from_scipy",
    "torch_geometric": "from_pyg",
}


def _libraries(value: Any) -> list[str]:
    return [kind.__module__.partition(".")[0] for kind in type(value).__mro__]


def instead_of_a_graph(value: Any) -> str:
    """What `value` is, and how to make a Graph of it."""
    kind = type(value).__name__
    if library := next((name for name in _libraries(value) if name in _CONVERTERS), None):
        return f"a {library} {kind}; convert it with graphmill.Graph.{_CONVERTERS[library]}"
    if isinstance(value, str | os.PathLike):
        return f"{os.fspath(value)!r}; check the order of the arguments, or open a file with graphmill.read"
    return f"{kind}; see graphmill.read and Graph.from_*"


def lined_up(ids: Ids, values: Any) -> Any:
    """A pandas object whose index is the ids, in their order. Anything else is returned as it is."""
    if "pandas" not in _libraries(values) or not hasattr(values, "iloc") or len(values) != len(ids):
        return values
    try:
        positions = ids.find(id_column(values.index, "the index"))
    except InputError:
        return values
    rows, order = np.arange(len(ids)), np.argsort(positions)
    if np.array_equal(positions, rows) or not np.array_equal(positions[order], rows):
        return values
    if ids.is_text or values.index.name == "id" or not np.array_equal(np.sort(ids.values), rows):
        return values.iloc[order]
    # With the ids 0..n-1, such an index may as well be the row numbers that a sort left behind.
    if not np.array_equal(values.index, rows):
        notice("values are taken by position; if their index holds the ids, pass values.loc[graph.ids]")
    return values
