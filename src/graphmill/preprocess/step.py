"""The one shape of every pre-processing method."""

import dataclasses
import inspect
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from ..graph.attachments import StepSettings
from ..graph.graph import Graph, require_graph
from ..graph.record import Record
from ..runtime.phases import phase, stopwatch
from .ordering import check_order_after
from .traits import Cost, Role


@dataclasses.dataclass(frozen=True, kw_only=True)
class Step(ABC):
    """A pre-processing method with its settings.

    Get one from `step` or `methods`. Calling it maps a graph to a graph, and `str` gives its STEP string. A
    method is a frozen dataclass whose fields, each with a default, are its parameters. The first line of its
    docstring is what `graphmill methods` shows.

    Attributes:
        family: The part of its name before the colon.
        method: The part of its name after the colon.
        lossless: Whether every result stays the same.

    Example:
        >>> step = gm.step("reorder:dbg", by="in")
        >>> str(step), step.lossless
        ('reorder:dbg,by=in', True)
        >>> step(gm.grid(3)).num_edges
        12
    """

    family: ClassVar[str]
    method: ClassVar[str]
    lossless: ClassVar[bool] = True

    role: ClassVar[Role] = Role.UNKNOWN
    cost: ClassVar[Cost | None] = None
    strength: ClassVar[float] = 1.0  # the share of its role's gain that it usually gets
    devices: ClassVar[tuple[str, ...]] = ("cpu", "gpu")  # where workloads use what it leaves
    shrinks: ClassVar[str] = ""  # "features" or "edges", if it makes a run read less of those
    is_for_models: ClassVar[bool] = False  # algorithms take no notice of it

    moves_arcs: ClassVar[bool] = False  # or drops them
    makes_layout: ClassVar[bool] = False  # on the arcs as they stand

    @abstractmethod
    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        """Do the method's work, and return the new graph with counts of whatever was dropped or merged."""

    def __call__(self, graph: Graph) -> Graph:
        """Apply the step to `graph`, and log its cost in the new graph's history."""
        require_graph(graph)
        check_order_after(graph, [self])
        with phase(self.name), stopwatch() as watch:
            result, counts = self.transform(graph)
        if not self.lossless:
            result = result.with_attachments(lossy_steps=(*result.attachments.lossy_steps, self.settings))
        return result.with_parts(Record(self.name, self.parameters, watch.seconds, counts))

    def objection(self) -> str | None:
        """Why the tuner need not try it on any workload, if there is a reason."""
        return None

    @property
    def replaces_arcs(self) -> bool:
        """Whether the new graph's edges owe nothing to the old one's."""
        return False

    @property
    def name(self) -> str:
        """Its name, as `family:method`."""
        return f"{self.family}:{self.method}"

    @property
    def parameters(self) -> dict[str, Any]:
        """Its settings by name, those at their defaults too."""
        return dataclasses.asdict(self)

    @property
    def settings(self) -> StepSettings:
        """Its name and parameters, in the form that a graph keeps."""
        return StepSettings(self.name, self.parameters)

    @property
    def summary(self) -> str:
        """One line on what it does."""
        return (inspect.getdoc(self) or "").partition("\n")[0]

    def __str__(self) -> str:
        changed = [
            field.name for field in dataclasses.fields(self) if getattr(self, field.name) != field.default
        ]
        return ",".join([self.name, *(f"{name}={getattr(self, name)}" for name in changed)])
