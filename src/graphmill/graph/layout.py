"""Layouts: other arrangements of a graph's arcs, which a step attaches and operators run on."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from ..runtime.arrays import Array, frozen

if TYPE_CHECKING:
    from .graph import Graph
    from .topology import Topology


class LayoutFault(Exception):
    """A store, or a layout in one, is not as it must be."""


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise LayoutFault(fault)


def within(indices: Array, size: int) -> bool:
    """Whether every index is at least 0 and below `size`."""
    return indices.size == 0 or int(indices.view(f"u{indices.itemsize}").max()) < size


def rises(offsets: Array, end: int) -> Any:
    """Whether the offsets go from 0 to `end` and never fall."""
    return len(offsets) > 0 and offsets[0] == 0 and offsets[-1] == end and (offsets[:-1] <= offsets[1:]).all()


class Layout(ABC):
    """JSON settings and named arrays, in internal positions. A subclass keeps this constructor.

    A layout describes arcs and never their weights, so it stays true under `Graph.with_weights`.
    Whatever depends on the weights is derived from the graph, and kept with `views.kept`.
    """

    kind: ClassVar[str]
    family: ClassVar[str]  # of the steps that make it

    def __init__(self, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        self.settings = dict(settings)
        self.arrays = {name: frozen(array) for name, array in arrays.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.settings, self.arrays)

    @abstractmethod
    def validate(self, topology: "Topology") -> None:
        """Raise LayoutFault unless a kernel can follow every index. A store calls this when it opens."""

    def stored_arrays(self, graph: "Graph") -> dict[str, Any]:
        """What a store keeps, and hands to the constructor."""
        return self.arrays

    def opened(self, graph: "Graph") -> None:  # noqa: B027
        """A store calls this last, with the whole graph. It may raise LayoutFault too."""

    def vector(self, name: str, *dtypes: Any, length: int | None = None) -> Array:
        """For `validate`: the array `name`, which must have one dimension and one of these types."""
        array = self.arrays.get(name)
        if array is None or array.ndim != 1 or array.dtype not in dtypes or length not in (None, len(array)):
            raise LayoutFault(f"its array {name!r} is missing, or of a wrong type or length")
        return array
