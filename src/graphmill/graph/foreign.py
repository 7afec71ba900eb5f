"""Other libraries' objects where a graph or a vertex array is expected. None of those is imported here."""

import os
from typing import Any

from .labels import lined_up as lined_up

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
