"""Read a graph, pre-process it, run it fast, and learn whether the pre-processing paid.

Public names load on first use, so that importing the package costs nothing.
"""

import importlib
import time
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
_IMPORTED_AT = time.perf_counter()

_HOMES = {
    "errors": [
        "GraphmillError",
        "InputError",
        "KernelError",
        "LimitError",
        "MissingExtraError",
        "OutputError",
        "VerificationError",
    ],
    "runtime.threads": ["get_threads", "set_threads"],
    "graph.graph": ["Graph"],
    "graph.record": ["Record"],
    "graph.statistics": ["describe"],
    "io.read": ["read"],
    "io.write": ["write"],
    "io.generators": ["grid", "kronecker", "uniform_random"],
    "operators.frontier": ["Frontier"],
    "operators.advance": ["Traversal", "advance", "traverse"],
    "operators.elementwise": ["filter", "for_each", "reduce", "uniquify"],
    "analytics.bfs": ["bfs"],
    "analytics.components": ["components"],
    "analytics.pagerank": ["pagerank"],
    "analytics.registry": ["verify"],
    "preprocess.step": ["Step"],
    "preprocess.registry": ["methods", "prepare", "step"],
    "measure.comparison": ["Comparison", "compare"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

__all__ = [
    "Comparison",
    "Frontier",
    "Graph",
    "GraphmillError",
    "InputError",
    "KernelError",
    "LimitError",
    "MissingExtraError",
    "OutputError",
    "Record",
    "Step",
    "Traversal",
    "VerificationError",
    "advance",
    "atomic",
    "bfs",
    "compare",
    "components",
    "describe",
    "filter",
    "for_each",
    "get_threads",
    "grid",
    "kronecker",
    "methods",
    "pagerank",
    "prepare",
    "read",
    "reduce",
    "set_threads",
    "step",
    "traverse",
    "uniform_random",
    "uniquify",
    "verify",
    "write",
]

if TYPE_CHECKING:
    from .analytics.bfs import bfs
    from .analytics.components import components
    from .analytics.pagerank import pagerank
    from .analytics.registry import verify
    from .errors import (
        GraphmillError,
        InputError,
        KernelError,
        LimitError,
        MissingExtraError,
        OutputError,
        VerificationError,
    )
    from .graph.graph import Graph
    from .graph.record import Record
    from .graph.statistics import describe
    from .io.generators import grid, kronecker, uniform_random
    from .io.read import read
    from .io.write import write
    from .measure.comparison import Comparison, compare
    from .operators.advance import Traversal, advance, traverse
    from .operators.elementwise import filter, for_each, reduce, uniquify
    from .operators.frontier import Frontier
    from .preprocess.registry import methods, prepare, step
    from .preprocess.step import Step
    from .runtime import atomic
    from .runtime.threads import get_threads, set_threads


def __getattr__(name: str) -> Any:
    if name == "atomic":
        value = importlib.import_module(".runtime.atomic", __name__)
    elif name in _HOME_OF:
        value = getattr(importlib.import_module(f".{_HOME_OF[name]}", __name__), name)
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
