"""What is dispatched: a built or chunked folder, which stays on disk, or a graph in memory."""

import os
from abc import ABC, abstractmethod
from pathlib import Path

from ..errors import InputError, OutputError
from ..graph.graph import Graph
from ..graph.ids import Ids
from ..io.catalog import described_format
from ..io.chunked.names import Relation, kind_name
from ..preprocess.partition.common.base import GroupedEdgeCut
from ..runtime.arrays import Array
from ..wording import first_few, option
from .tables import TypeTable


def is_folder(source: object) -> bool:
    """Whether `source` names a built or chunked graph."""
    return isinstance(source, str | os.PathLike) and described_format(Path(source)) == "chunked"


class DispatchSource(ABC):
    name: str
    files: list[Path]
    config: Path | None  # GSProcessing's, with its transformations
    record: Path | None = None  # of the build, which a model checks
    vertices: dict[str, TypeTable]
    edges: dict[Relation, TypeTable]
    losses: list[str]  # what the parts would lack, or hold wrongly

    @property
    def counts(self) -> dict[str, int]:
        return {name: table.rows for name, table in self.vertices.items()}

    @property
    def tables(self) -> list[TypeTable]:
        return [*self.vertices.values(), *self.edges.values()]

    @abstractmethod
    def graph(self) -> Graph:
        """All of it, in memory."""

    @abstractmethod
    def ids(self) -> Ids:
        """As those of the graph, were it read."""

    @abstractmethod
    def assign(self, step: GroupedEdgeCut) -> Array:
        """The part of each vertex, type after type."""

    @abstractmethod
    def write_mappings(self, folder: Path) -> None:
        """Put the raw ids in `folder`, which does not exist yet."""

    def check_losses(self, lossy: bool) -> None:
        if self.losses and not lossy:
            raise OutputError(
                f"DistDGL's parts cannot hold {first_few(self.losses, 5)}. graphmill's own parts keep "
                f"everything; {option('lossy', True)} writes what DistDGL can hold"
            )

    def check_names(self) -> None:
        """DistDGL joins names with `/` and `:`, and makes file names of vertex types."""
        for table in self.tables:
            is_vertex = isinstance(table.kind, str)
            for piece in [table.kind] if isinstance(table.kind, str) else table.kind:
                if set(piece) & set("/:\0") or (is_vertex and piece in ("", ".", "..")):
                    raise InputError(
                        f"DistDGL cannot hold the type {kind_name(table.kind)!r}: a name must have no "
                        "/ or :, and a vertex type must do as a file name; rename it"
                    )
            for name in table.features:
                if "/" in name:
                    where = f"{name!r} of {kind_name(table.kind)!r}"
                    raise InputError(f"DistDGL cannot hold the column {where}, as it has a /; rename it")
