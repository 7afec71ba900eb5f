"""A partition of a graph: its quality, its parts as graphs, its files, and its growth."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from ....errors import OutputError
from ....graph.attachments import ReadFrom
from ....graph.graph import Graph, require_graph
from ....graph.record import Record
from ....io.compression import split_suffixes
from ....io.folders import OutputFolder
from ....io.options import WriteOptions
from ....io.output import Outputs
from ....io.results import PARQUET_SUFFIXES, SEPARATOR_OF_SUFFIX, write_batches
from ....io.write import inputs_of, write_graph
from ....runtime.arrays import Array, frozen
from ....runtime.checks import whole_number
from ....runtime.phases import phase, progress
from ....wording import first_few, option
from ..hdrf import Hdrf
from ..ldg import Ldg
from . import saved as _saved
from .assignment_files import Table
from .base import EdgeCut, Overlapping, Partitioning, VertexCut, check_parts
from .matching import edge_parts, edge_rows, vertex_parts, vertex_rows
from .metrics import edge_cut_metrics, group_balances, overlap_metrics, vertex_cut_metrics
from .overlap import Overlap
from .pieces import Pieces, losses_of, piece_of
from .replicas import choose_masters, replica_sets
from .saved import Saved
from .source import UNPLACED, Column, Source
from .vertex_stream import GROWTH_IMBALANCE

COMMAND = "partition"
_OTHER_FILES = (".gm", ".json", ".npy", ".npz", ".xlsx")


def names_table(path: Path) -> bool:
    """Whether an output is to be the assignment alone, and not a folder."""
    suffix = "" if os.path.isdir(path) else split_suffixes(path)[0]
    if suffix in _OTHER_FILES:
        raise OutputError(
            f"{path}: name a folder for the parts, or a .csv, .tsv or .parquet file for the assignment"
        )
    return suffix in {*SEPARATOR_OF_SUFFIX, *PARQUET_SUFFIXES} - {""}


class Partition:
    """A graph's split into parts. Get one from `partition` or `Partition.read`.

    Attributes:
        kind: `"edge-cut"` or `"vertex-cut"`.
        parts: The number of parts.
        assignment: For an edge cut, each vertex's part, lined up with `ids`. For a vertex cut, each edge's
            part, lined up with `edges()`.
        owners: Each vertex's part, or that of its master.
        metrics: The cut or the replication factor, the balances, and the communication volume.
        step: The method with its settings. It is None if the assignment came from a table.
    """

    def __init__(
        self, source: Source, step: Partitioning | None, parts: int, assignment: Column, masters: Array | None
    ) -> None:
        """`masters` is None for an edge cut, and otherwise UNPLACED where they are still to be chosen."""
        self.source, self.step, self.parts = source, step, parts
        self.kind = "edge-cut" if masters is None else "vertex-cut"
        self.assignment: Array = frozen(assignment) if isinstance(assignment, np.ndarray) else assignment
        self._overlap = Overlap(source, step, assignment) if isinstance(step, Overlapping) else None
        with phase("measure parts"):
            if masters is None:
                self.owners, metrics = self.assignment, edge_cut_metrics(source, self.assignment, parts)
            else:
                sets = replica_sets(source, assignment, parts)
                self.owners = frozen(choose_masters(sets, masters, parts))
                metrics = vertex_cut_metrics(source, self.assignment, sets, self.owners, parts)
            metrics |= overlap_metrics(source, self._overlap, self.owners, parts) if self._overlap else {}
            self.metrics: Mapping[str, float] = metrics | group_balances(source, step, self.owners, parts)

    def __repr__(self) -> str:
        leading = ", ".join(f"{name} {value:.3g}" for name, value in list(self.metrics.items())[:2])
        return f"<Partition: {self.parts:,} parts, {leading}>"

    # Its parts

    @cached_property
    def _pieces(self) -> Pieces:
        return Pieces(
            self.source, self.owners, self.assignment if self.kind == "vertex-cut" else None, self.parts
        )

    def _refuse_losses(self, lossy: bool) -> None:
        lacking = [f"the edge column {name!r}" for name in self.source.graph.lacking_columns]
        if not lossy and (losses := lacking + losses_of(self.source)):
            raise OutputError(
                f"the parts cannot hold {first_few(losses, 5)}; {option('lossy', True)} makes them anyway"
            )

    def part(self, number: int, *, lossy: bool = False) -> Graph:
        """Make a graph of one part with its halo or mirrors, under the same ids and with every column.

        Args:
            number: Which part, from 0.
            lossy: Make it even if it cannot hold a column, which is otherwise an error.

        Returns:
            The graph. Its vertex column `owner_part` tells its own vertices from the copies.
            `global_position` and the edge column `global_edge` index the whole graph's `ids` and `edges()`.

        Example:
            >>> part = gm.partition(gm.grid(2), "ldg", parts=2).part(0)
            >>> part.ids[part.vertex_columns["owner_part"] == 0].tolist()
            [0, 1]
        """
        self._refuse_losses(lossy)
        number, source = whole_number("the part's number", number, 0, self.parts - 1), self.source
        if self._overlap:
            is_held = self._overlap.held(slice(number, number + 1)).toarray()[0] > 0
            edges = np.flatnonzero(is_held[source.ends[0]] & is_held[source.ends[1]])
            piece = piece_of(source, self.owners, np.flatnonzero(is_held), edges)
        else:
            piece = self._pieces.piece(number)
        settings = {"part": number, "parts": self.parts}
        read_from = ReadFrom(paths=source.graph.attachments.read_from.paths)
        return piece.with_parts(Record("part", settings)).with_attachments(read_from=read_from)

    # Its files

    def write(
        self, path: str | os.PathLike[str], *, escape_formulas: bool = True, lossy: bool = False
    ) -> None:
        """Write a folder with the assignment by id and a store for each part.

        Args:
            path: The folder. If the name ends in .csv, .tsv or .parquet, only the assignment is written.
            escape_formulas: Put an apostrophe before CSV text that a spreadsheet would run.
            lossy: As for `part`.

        Example:
            >>> gm.partition(gm.grid(2), "ldg", parts=2).write("parts")
            >>> gm.read("parts/part-1.gm").num_edges
            3
        """
        inputs, path = inputs_of(self.source.graph), Path(path)
        if names_table(path):
            self.write_assignment(path, escape_formulas)
        else:
            self.write_folder(OutputFolder(path, COMMAND, inputs), lossy)

    def write_assignment(self, path: Path, escape: bool) -> None:
        rows = edge_rows if self.kind == "vertex-cut" else vertex_rows
        with phase("write"), Outputs(inputs_of(self.source.graph)) as outputs:
            write_batches(rows(self.source, self.assignment, self.source.batch), path, outputs, escape)

    def write_folder(self, destination: OutputFolder, lossy: bool) -> None:
        source, graph = self.source, self.source.graph
        self._refuse_losses(lossy)
        with phase("write"), destination.writing() as folder:
            self.write_assignment(folder / _saved.ASSIGNMENT, False)
            if self.kind == "vertex-cut":
                with Outputs() as outputs:
                    write_batches(
                        vertex_rows(source, self.owners, source.batch),
                        folder / _saved.MASTERS,
                        outputs,
                        False,
                    )
            for number in range(self.parts):
                progress(f"part {number + 1:,} of {self.parts:,}")
                part = self.part(number, lossy=lossy)
                write_graph(part, folder / f"part-{number}.gm", None, WriteOptions(lossy=lossy), ())
            described = _saved.manifest(graph, self.step, self.parts, self.kind, self.metrics)
            (folder / _saved.MANIFEST).write_text(described, encoding="utf-8")

    @staticmethod
    def read(
        path: str | os.PathLike[str], graph: Graph, *, parts: int | None = None, extend: bool = False
    ) -> "Partition":
        """Read an assignment as a partition of a graph.

        Args:
            path: A folder that `write` made, or a table of ids and parts.
            graph: The whole graph.
            parts: The number of parts, if the last ones are empty.
            extend: Place the vertices or edges that the assignment lacks, which are otherwise an error.

        Returns:
            The partition, with its metrics on `graph`.

        Example:
            >>> gm.partition(gm.grid(2), "ldg", parts=2).write("parts.csv")
            >>> gm.Partition.read("parts.csv", gm.grid(2)).metrics["edge_cut"]
            0.5
        """
        require_graph(graph)
        with phase("read assignment"):
            return _applied(_saved.read_saved(Path(path), graph, parts), graph, extend)

    # Its growth

    def extend(self, graph: Graph) -> "Partition":
        """Place what a grown graph has added. Nothing old is moved.

        Args:
            graph: A graph that has all of this partition's graph, and more.

        Returns:
            The partition of `graph`.

        Example:
            >>> old = gm.partition(gm.Graph.from_edges([0, 1, 2], [1, 2, 3]), "ldg", parts=2)
            >>> old.extend(gm.Graph.from_edges([0, 1, 2, 3], [1, 2, 3, 4])).assignment.tolist()
            [0, 0, 1, 1, 1]
        """
        require_graph(graph)
        source, name = self.source, "the partition"
        owners = Table(name, next(vertex_rows(source, self.owners, source.vertices)))
        if self.kind == "edge-cut":
            return _applied(Saved(self.step, self.parts, owners, None), graph, True)
        edges = Table(name, next(edge_rows(source, np.asarray(self.assignment), source.edges + 1)))
        return _applied(Saved(self.step, self.parts, edges, owners), graph, True)


def _applied(saved: Saved, graph: Graph, may_grow: bool) -> Partition:
    source, step, parts = Source(graph), saved.step, saved.parts
    check_parts(parts, source.vertices)
    if not saved.cuts_vertices:
        assignment = vertex_parts(saved.assignment, source, may_grow)
        if (assignment == UNPLACED).any():
            placer = step if isinstance(step, EdgeCut) else Ldg(parts=parts, imbalance=GROWTH_IMBALANCE)
            with phase(placer.name):
                placer.place(source, assignment)
        return Partition(source, step, parts, assignment, None)
    method = step if isinstance(step, VertexCut) else Hdrf(parts=parts)
    assignment, masters = edge_parts(saved.assignment, source, may_grow), method.fixed_masters(source)
    if (assignment == UNPLACED).any():
        with phase(method.name):
            assignment = method.extend(source, assignment)
    if saved.masters:
        kept = vertex_parts(saved.masters, source, may_grow)
        masters = np.where(kept == UNPLACED, masters, kept)
    return Partition(source, step, parts, assignment, masters)
