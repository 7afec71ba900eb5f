"""What quantizers share. They differ in how they encode one matrix."""

import copy
from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from ....errors import InputError
from ....graph.columns import USUAL_FEATURES
from ....graph.graph import Graph, require_graph
from ....graph.hetero import HeteroGraph
from ....graph.packed import PackedMatrix, Statistics
from ....graph.packed_codes import FULL, UNSCALED
from ....graph.packed_parts import Mixed
from ....operators.matrix.packing import affine_block
from ....runtime.arrays import Array
from ....runtime.checks import one_of
from ....runtime.gpu.choice import on_device
from ....wording import by_interface
from ...checks import make_plain
from ...step import Step
from ...traits import Cost
from .source import GrowingLevels, Source

BITS = (1, 2, 4, 8)


def check_bits(bits: Any, allowed: Collection[int] = BITS) -> None:
    if isinstance(bits, bool) or not isinstance(bits, Integral) or int(bits) not in allowed:
        *most, last = allowed
        hint = "; for 16, use quantize:fp16" if str(bits) == "16" else ""
        raise InputError(f"bits must be {', '.join(map(str, most))} or {last}, not {bits!r}{hint}")


def by_owner(source: Source, owners: Array, widths: Sequence[int]) -> PackedMatrix:
    """Row i gets `widths[owners[i]]` bits for each value, over its own range. With 32 it is kept as it is."""
    sizes = np.bincount(owners, minlength=len(widths)).tolist()
    members = [
        GrowingLevels(source, size, source.width, bits) for size, bits in zip(sizes, widths, strict=True)
    ]
    for first, x in source.windows():
        for number, (member, bits) in enumerate(zip(members, widths, strict=True)):
            own = x[owners[first : first + len(x)] == number]
            member.append((own.view(np.uint8), UNSCALED) if bits == FULL else affine_block(own, bits))
    return Mixed.of([member.finished() for member in members], owners)


def _unread(columns: Any, name: str) -> Any:
    """Under a memory limit, the column stays in its store."""
    holder = next(one for one in getattr(columns, "maps", [columns]) if name in one)
    return holder.unread(name) if hasattr(holder, "unread") else holder[name]


@dataclass(frozen=True, kw_only=True)
class Quantization(Step):
    """`column` names the vertex column, or several as `a/b`. By default it is the one that models read."""

    family = "quantize"
    lossless = False
    cost: ClassVar[Cost | None] = Cost(vertex=20, arc=0, feature=4, doubt=4)
    shrinks = "features"
    is_for_models = True

    rounds_all_inputs: ClassVar[bool] = False  # a model that is trained after it packs all its features
    is_repeatable: ClassVar[bool] = False  # the statistics that it rounds by serve another graph too

    trained_statistics: ClassVar[Statistics | None] = (
        None  # a model's, to pack by in place of the matrix's own
    )
    fingerprint: ClassVar[int] = 0  # of those

    column: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.column, str):
            raise InputError(f"column must be the name of a vertex column, not {type(self.column).__name__}")
        make_plain(self)

    @abstractmethod
    def encode(self, source: Source) -> PackedMatrix: ...

    def pack(self, features: Any, graph: Graph | None = None) -> PackedMatrix:
        """A matrix by itself, dense, mapped or SciPy's. Methods that go by degree need the graph too."""
        if graph is not None:
            require_graph(graph)
        return self.pack_column(features, graph, "the features")

    def as_trained(self, statistics: Statistics | None) -> Self:
        step = copy.copy(self)
        vars(step).update(trained_statistics=statistics, fingerprint=hash(repr(statistics)))
        return step

    def _noted(self, packed: PackedMatrix, statistics: Statistics) -> PackedMatrix:
        """For a step that only rounds, but by the whole graph: see gnn/rounding.py."""
        return type(packed)(packed.settings | {self.name: statistics}, packed.parts)

    def pack_column(
        self, values: Any, graph: Graph | None, what: str, span: slice = slice(None), column: str = ""
    ) -> PackedMatrix:
        with on_device("cpu"):
            return self.encode(Source(values, graph, what, span, column, self.trained_statistics))

    def _names(self, graph: Graph) -> list[str]:
        columns = graph.vertex_columns
        if self.column:
            names = [self.column] if self.column in columns else self.column.split("/")
            return [one_of("vertex column", name, columns) for name in dict.fromkeys(names)]
        names = [name for name in USUAL_FEATURES if name in columns][:1]
        if isinstance(graph, HeteroGraph):
            names = names or graph.held_vertex_columns.features()
        if not names:
            known = ", ".join(map(repr, columns))
            others = f", or name one of {known} with column=NAME" if columns else ""
            cure = by_interface(python="add one with with_columns", command_line="give --features")
            raise InputError(
                f"{self.name} needs features, but the graph has no vertex column 'x'; {cure}{others}"
            )
        return names

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        counts = {"bytes_before": 0, "bytes_after": 0}

        def packed(name: str, values: Any, span: slice = slice(None)) -> PackedMatrix:
            result = self.pack_column(values, graph, f"the vertex column {name!r}", span, name)
            counts["bytes_before"] += int(values.nbytes)
            counts["bytes_after"] += result.nbytes
            return result

        names, columns = self._names(graph), graph.held_vertex_columns
        if isinstance(graph, HeteroGraph):
            changed: Any = graph.held_vertex_columns.changed(names, packed)
        else:
            changed = columns | {name: packed(name, _unread(columns, name)) for name in names}
        packing = (*graph.attachments.packing, self.settings)
        return graph.with_parts(vertex_columns=changed).with_attachments(packing=packing), counts
