"""The algorithms by name. Looking one up imports its file, and no other algorithm's."""

import importlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ..graph.graph import Graph, require_graph
from ..runtime.checks import one_of
from . import catalog
from .declaration import DECLARED, Algorithm


class _Algorithms(Mapping[str, Algorithm]):
    def __getitem__(self, name: str) -> Algorithm:
        function = name.replace("-", "_")
        importlib.import_module(f"{__package__}.{catalog.group_of(name)}.{function}")
        return DECLARED[function]

    def __contains__(self, name: object) -> bool:
        return name in catalog.NAMES

    def __iter__(self) -> Iterator[str]:
        return iter(catalog.NAMES)

    def __len__(self) -> int:
        return len(catalog.NAMES)


ALGORITHMS: Mapping[str, Algorithm] = _Algorithms()


def algorithm_name(typed: str | Callable[..., Any]) -> str:
    return one_of("algorithm", catalog.usual_spelling(str(getattr(typed, "__name__", typed))), ALGORITHMS)


def verify(algorithm: str | Callable[..., Any], graph: Graph, result: Any, **options: Any) -> None:
    """Check an algorithm's result by an independent method.

    A verifier's time grows as its algorithm's does, unless the algorithm's own description says otherwise.

    Args:
        algorithm: The algorithm's name, or its function.
        graph: The graph that it ran on.
        result: What it returned.
        **options: The other arguments that it was called with, by name.

    Raises:
        VerificationError: The result is wrong. The message says where and why.

    Example:
        >>> graph = gm.grid(3)
        >>> gm.verify("bfs", graph, gm.bfs(graph, 0), source=0)
    """
    require_graph(graph)
    ALGORITHMS[algorithm_name(algorithm)].verify(graph, result, **options)


def _manual_row(name: str) -> list[str]:
    algorithm, described = ALGORITHMS[name], catalog.description(name)
    required = [key for key, option in described.options.items() if option.is_required]
    weights = "ignored"
    if "weighted" in described.options:
        weights = "by default" if described.options["weighted"].default is None else "if asked"
    places = {"GPU": not algorithm.is_cpu_only, "out of core": algorithm.out_of_core}
    return [
        f"`{algorithm.function}({', '.join(['g', *required])})`",
        described.summary,
        ", ".join(f"`{column}`" for column in algorithm.result.names) or "the chosen edges",
        weights,
        ", ".join(place for place, runs_there in places.items() if runs_there),
        (inspect.getdoc(algorithm.verifier) or "").partition("\n")[0],
    ]


def manual_table() -> str:
    """The manual's table of all algorithms, in Markdown, with a bold row to open each group."""
    header = ["Function", "What it does", "Columns", "Weights", "Also runs", "Verifier"]
    rows = [header, ["---"] * len(header)]
    for group, names in catalog.groups().items():
        rows.append([f"**{group.capitalize()}**", *[""] * (len(header) - 1)])
        rows += map(_manual_row, names)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
