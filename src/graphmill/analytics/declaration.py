"""How an algorithm declares itself: `@algorithm` on its function, and `@verifier` on its check.

The rest comes from the function. Its parameters are the command's flags, and their entries under `Args:`
are the help. If it takes `device`, that device is current while it runs; if not, it is refused on a GPU.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, cast

from ..errors import InputError
from ..graph.graph import Graph, require_graph
from ..runtime.gpu.choice import CPU, on_device
from .arguments import require_cpu
from .results import Columns, ResultKind, Summary

Function = TypeVar("Function", bound=Callable[..., Any])
Access = Literal["traversal", "sweep", "other"]

DECLARED: dict[str, "Algorithm"] = {}  # by function name; those whose files have been imported


@dataclass
class Algorithm:
    function: str
    run: Callable[..., Any]
    result: ResultKind
    summary: Summary
    access: Access
    passes: int | Literal["one for each vertex"]
    out_of_core: bool
    verifier: Callable[..., None] | None = None

    @functools.cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """Those after the graph."""
        return dict(list(inspect.signature(self.run).parameters.items())[1:])

    @property
    def is_cpu_only(self) -> bool:
        return "device" not in self.parameters

    def usual_passes(self, graph: Graph) -> int:
        return self.passes if isinstance(self.passes, int) else graph.num_vertices

    def table(self, graph: Graph, result: Any) -> Columns:
        return self.result.table(graph, result)

    def verify(self, graph: Graph, result: Any, **options: Any) -> None:
        """`options` are those of the call that gave `result`."""
        assert self.verifier, f"{self.function} has no @verifier"
        self.result.require_shape(graph, result)
        options.pop("device", None)
        try:
            call = inspect.signature(self.run).bind(graph, **options)
        except TypeError as error:
            raise InputError(
                f"verify needs the options that {self.function} was called with: {error}"
            ) from None
        if graph.num_vertices == 0:  # nothing in the result can be wrong, and SciPy refuses an empty matrix
            return
        call.apply_defaults()
        wanted = list(inspect.signature(self.verifier).parameters)[2:]
        with on_device(CPU):
            self.verifier(graph, result, **{name: call.arguments[name] for name in wanted})


def _on_its_device(function: Function) -> Function:
    is_cpu_only = "device" not in inspect.signature(function).parameters

    @functools.wraps(function)
    def run(graph: Graph, *arguments: Any, **options: Any) -> Any:
        require_graph(graph)
        if is_cpu_only:
            require_cpu(function.__name__)
        elif options.get("device") is not None:
            with on_device(options["device"]):
                return function(graph, *arguments, **options)
        return function(graph, *arguments, **options)

    return cast(Function, run)


def algorithm(
    result: ResultKind,
    summary: Summary,
    *,
    access: Access = "other",
    passes: int | Literal["one for each vertex"] = 1,
    out_of_core: bool = False,
    aliases: tuple[str, ...] = (),
) -> Callable[[Function], Function]:
    """Declare the function that its file is named after.

    Args:
        result: What it returns, which says how that becomes a table; see `results.py`.
        summary: Gives the few facts about a result that `graphmill run` prints.
        access: How it reads the graph, from which the tuner estimates what a step gains: a "traversal"
            follows frontiers, and a "sweep" sums over all neighbours.
        passes: How often a usual run goes over the graph.
        out_of_core: Whether it keeps a memory limit, as it does if only operators read the edges.
        aliases: Other names for the command, which `catalog.py` reads from the source.
    """

    def declare(function: Function) -> Function:
        name, run = function.__name__, _on_its_device(function)
        DECLARED[name] = Algorithm(name, run, result, summary, access, passes, out_of_core)
        return run

    return declare


def verifier(checked: Callable[..., Any]) -> Callable[[Function], Function]:
    """Declare the check of an algorithm's results, which must use none of the operators.

    It takes the graph, which has at least one vertex, the result, and by name whichever of the algorithm's
    options it needs. The first line of its docstring goes into the manual.
    """

    def declare(function: Function) -> Function:
        DECLARED[checked.__name__].verifier = function
        return function

    return declare
