"""From a graph to DistDGL partitions: check, assign, dispatch, and copy what GraphStorm expects."""

import contextlib
import dataclasses
import functools
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..graph.graph import Graph, require_graph
from ..graph.open_files import scratch_in
from ..io.chunked.names import BUILD_RECORD, RAW_IDS, kind_name
from ..io.distdgl.book import BOOK, CONFIG, DIST_GRAPH
from ..io.read import read
from ..io.streams import regular_file
from ..preprocess.partition.common.base import MOST_PARTS, GroupedEdgeCut, Partitioning, check_parts
from ..preprocess.partition.common.metrics import balance
from ..preprocess.partition.common.result import Partition
from ..preprocess.partition.common.running import partitioner
from ..preprocess.partition.common.running import run as run_partitioner
from ..runtime.arrays import Array
from ..runtime.checks import one_of, whole_number
from ..runtime.phases import notice, phase
from ..wording import option
from . import local
from .assignment import (
    ASSIGNMENT,
    SavedAssignment,
    by_type,
    find_saved,
    is_by_id,
    read_assignment,
    write_assignment,
)
from .destination import Destination
from .graph_source import GraphSource
from .routing import Numbering
from .sources import DispatchSource, is_folder

ENGINES = ("local", "spark")
# GSPartition's two methods spread each vertex type evenly.
_GRAPHSTORM_METHODS = {"random": "random", "parmetis": "metis"}

Location = str | os.PathLike[str]


def _one_owner(step: Partitioning) -> GroupedEdgeCut:
    if not isinstance(step, GroupedEdgeCut):
        raise InputError(
            f"DistDGL needs one owner for each vertex, which {step.method} does not give; "
            "use an edge-cut method such as metis, fennel or random"
        )
    return step


def _step(method: str, parts: int, seed: int) -> GroupedEdgeCut:
    name, comma, settings = method.partition(",") if isinstance(method, str) else ("", "", "")
    ours = _GRAPHSTORM_METHODS.get(name.strip().lower())
    step = _one_owner(partitioner(ours + comma + settings if ours else method, parts=parts, seed=seed))
    is_balanced = ours and not re.search("balance[-_]types", settings)
    return dataclasses.replace(step, balance_types=True) if is_balanced else step


def local_path(location: Any, what: str) -> Path:
    if not isinstance(location, str | os.PathLike) or not os.fspath(location):
        raise InputError(f"{what} must be a path, not {location!r}")
    if re.match(r"[a-z][a-z0-9]+://", os.fspath(location)):
        raise InputError(f"{location}: {what} must be a local or mounted folder")
    return Path(location)


def _open(graph: Graph | Location, seed: int, is_chunked: bool) -> DispatchSource:
    if isinstance(graph, str | os.PathLike):
        path = local_path(graph, "the input")
        if is_chunked or is_folder(path):
            from .folder_source import FolderSource  # which loads Pydantic

            with phase("open"):
                return FolderSource(path.absolute())  # executors have another working folder
        graph = read(graph, seed=seed)
    require_graph(graph)
    with phase("open"):
        return GraphSource(graph)


def _lined_up(result: Partition, source: DispatchSource) -> Array:
    """One of another graph of this size would fit, and scatter the vertices."""
    ids, own = source.ids(), result.source.graph.id_index
    if ids is not own and not np.array_equal(ids.values, own.values):
        raise InputError(
            "the partition is of a graph with other ids, or with these in another order; "
            "`partition.extend(graph)` matches them by id"
        )
    return result.assignment


class Dispatch:
    """Making one checks all that needs no graph, so make it before any long work."""

    def __init__(
        self,
        output: Location,
        parts: int | None,
        *,
        method: str | None = None,
        saved: Location | None = None,
        extend: bool = False,
        seed: int = 0,
        engine: str = "local",
        master: str | None = None,
        assignment_only: bool = False,
        lossy: bool = False,
        inputs: Iterable[str | Path] = (),
    ) -> None:
        self._output, self._engine = local_path(output, "the output"), one_of("engine", engine, ENGINES)
        self._seed, self._master, self._assignment_only = seed, master, assignment_only
        self._lossy, self._extend = lossy, extend
        if master is not None and engine != "spark":
            raise InputError(f"a master is for Spark; add {option('engine', 'spark')}, or leave it out")
        parts = None if parts is None else whole_number("parts", parts, 1, MOST_PARTS)
        self._saved: SavedAssignment | None = None
        self._by_id: Path | None = None
        self.step: GroupedEdgeCut | None = None  # the method, once it is known
        names, path = [ASSIGNMENT, DIST_GRAPH], None if saved is None else local_path(saved, "the assignment")
        if path and (extend or is_by_id(path)):
            self._by_id, inputs = path, [*inputs, path]
        elif path:
            self._saved = find_saved(path, parts)
            parts, inputs = self._saved.parts, [*inputs, self._saved.folder]
            if self._saved.folder.resolve() == (self._output / ASSIGNMENT).resolve():
                names.remove(ASSIGNMENT)
        elif parts is None:
            raise InputError("give the number of parts, or an assignment to reuse")
        elif method is not None:
            self.step = _step(method, parts, seed)
        self._parts, self._destination = parts or 0, Destination(self._output, names)  # 0 until it is read
        self._destination.protect(inputs)

    @property
    def needs_graph(self) -> bool:
        """Whether choosing the parts takes the whole graph, with its ids and columns."""
        return bool(self._by_id or (self.step and self.step.balance_train))

    def partition(self, graph: Graph) -> Partition:
        """If it `needs_graph`: the assignment, for `run`."""
        if self._by_id is None:
            assert self.step is not None
            return run_partitioner(graph, self.step)
        with regular_file(self._by_id) as path:
            return Partition.read(path, graph, parts=self._parts or None, extend=self._extend)

    def _adopt(self, result: Partition) -> None:
        self.step = _one_owner(result.step) if result.step else None
        if result.kind != "edge-cut":
            raise InputError("DistDGL needs one owner for each vertex, which a vertex cut does not give")
        if self._parts not in (0, result.parts):
            raise InputError(f"the partition has {result.parts} parts, not {self._parts}")
        self._parts = result.parts

    def _owners(self, source: DispatchSource, assignment: Any) -> tuple[dict[str, Array], str | None]:
        if self._saved is not None:
            with phase("read assignment"):
                return read_assignment(self._saved, source.counts), self._saved.algorithm
        if assignment is None:
            assert self.step is not None
            with scratch_in(self._destination.nearest):
                assignment = source.assign(self.step)
        elif isinstance(assignment, Partition):
            assignment = _lined_up(assignment, source)
        return by_type(assignment, source.counts, self._parts), self.step.method if self.step else None

    @contextlib.contextmanager
    def _dispatcher(self) -> Iterator[Any]:
        if self._engine == "local" or self._assignment_only:
            yield local.dispatch
            return
        from ..construct.spark.session import spark_session
        from . import on_spark

        with spark_session(self._master) as spark:
            yield functools.partial(on_spark.dispatch, spark)

    def run(
        self,
        graph: Graph | Location,
        assignment: Any = None,
        *,
        name: str | None = None,
        is_chunked: bool = False,
    ) -> dict[str, Any]:
        """`assignment`, a Partition or a part for each vertex, takes the place of running the method."""
        source = _open(graph, self._seed, is_chunked)
        source.check_names()
        source.check_losses(self._lossy or self._assignment_only)
        if assignment is None and self._by_id:
            assignment = self.partition(source.graph())
        if isinstance(assignment, Partition):
            self._adopt(assignment)
        check_parts(self._parts, sum(source.counts.values()))
        self._destination.protect(source.files)
        with self._dispatcher() as write_parts:
            owners, method = self._owners(source, assignment)
            with phase("write"), self._destination.writing() as folders:
                numbering, folder = Numbering(owners, self._parts), folders[DIST_GRAPH]
                summary = self._summary(source, numbering)
                if ASSIGNMENT in folders:
                    write_assignment(folders[ASSIGNMENT], owners, self._parts, method)
                source.write_mappings(folder / RAW_IDS)
                for file, copy in ((source.config, CONFIG), (source.record, BUILD_RECORD)):
                    if file is not None:
                        shutil.copyfile(file, folder / copy)
                if not self._assignment_only:
                    (scratch := folder / "scratch").mkdir()
                    book, written = write_parts(
                        name or source.name, source.tables, numbering, folder, scratch
                    )
                    shutil.rmtree(scratch)
                    negatives = {kind_name(one.kind): one.negatives for one in source.tables if one.negatives}
                    book.write(folder / BOOK, negatives)
                    summary |= {
                        "edges_by_part": book.edges.counts.sum(axis=1).tolist(),
                        "halo_by_part": [one.halo for one in written],
                        "edge_cut": sum(one.cut_edges for one in written) / max(book.edges.total, 1),
                    }
        return summary

    def _summary(self, source: DispatchSource, numbering: Numbering) -> dict[str, Any]:
        counts = numbering.ranges.counts
        lacking = [name for name, own in zip(source.vertices, counts.T, strict=True) if not own.all()]
        if empty := int((counts.sum(axis=1) == 0).sum()):
            notice(f"{empty:,} of the {self._parts:,} parts {'has' if empty == 1 else 'have'} no vertex")
        elif lacking:
            notice(f"some parts have no vertex of the type {', '.join(map(repr, lacking))}")
        return {
            "parts": self._parts,
            "vertices": numbering.ranges.total,
            "edges": sum(table.rows for table in source.edges.values()),
            "balance": balance(counts.sum(axis=1)),
            **({"type_balance": max(map(balance, counts.T))} if len(source.vertices) > 1 else {}),
            "vertices_by_part": counts.sum(axis=1).tolist(),
        }


def written_metrics(summary: Mapping[str, Any]) -> dict[str, float]:
    """Of DistDGL's own parts. Each halo vertex there is a source, whose value is sent once."""
    found = {name: summary[name] for name in ("edge_cut", "balance") if name in summary}
    found["vertex_balance"] = summary["balance"]
    if "edges_by_part" in summary:
        found["edge_balance"] = balance(np.array(summary["edges_by_part"]))
        found["halo_size"] = found["communication_volume"] = sum(summary["halo_by_part"])
    if "type_balance" in summary:
        found["type_balance"] = summary["type_balance"]
    return found


def write_distdgl(
    graph: Graph | Location,
    output: Location,
    parts: int | None = None,
    *,
    method: str | None = None,
    assignment: Any = None,
    extend: bool = False,
    seed: int = 0,
    name: str | None = None,
    engine: str = "local",
    master: str | None = None,
    assignment_only: bool = False,
    lossy: bool = False,
) -> dict[str, Any]:
    """Write the partitions that DistDGL and GraphStorm train on. It needs no DGL.

    Args:
        graph: A graph, or anything that `read` takes. A built or chunked folder is streamed from disk.
        output: The folder that gets `partition_assignment/` and `dist_graph/`. Its other files are
            left alone.
        parts: The number of parts. A saved assignment or a `Partition` gives it too.
        method: An edge-cut method with its settings, such as `"metis"` or `"fennel,passes=3"`. The
            default is `"random"`. That and `"parmetis"` spread each vertex type evenly.
        assignment: In place of a method: a `Partition` of a graph with the same ids in the same order,
            a part number for each of `graph.ids`, a `partition_assignment` folder, or the path of
            anything that `Partition.read` takes.
        extend: Place the vertices that a table or folder for `Partition.read` lacks.
        seed: The seed of the method.
        name: The graph's name. By default it is that in the metadata, or the file's, or `"graph"`.
        engine: What writes the parts: `"local"` or `"spark"`. Both write the same bytes.
        master: Spark's master. By default it is that of `spark-submit`, or else this machine.
        assignment_only: Write the assignment, the raw ids and the config, but no parts.
        lossy: Leave out the columns that DistDGL cannot hold, such as text. Otherwise they are an error.

    Returns:
        A dictionary with `parts`, `vertices`, `edges`, `vertices_by_part` and `balance`, which is the
        largest part's size over the mean. With several vertex types, `type_balance` is that of the worst
        type. Unless `assignment_only`, it also has `edges_by_part`, `halo_by_part`, and `edge_cut` as a
        fraction of the edges.

    Example:
        >>> gm.write_distdgl(gm.grid(4), "parts", 2)["vertices_by_part"]
        [8, 8]
    """
    if method is not None and assignment is not None:
        raise InputError("give a method or an assignment, not both")
    if name is not None and not (isinstance(name, str) and re.fullmatch(r"[\w-]+", name)):
        raise InputError(f"the graph's name must be letters, digits, _ and -, not {name!r}")
    if extend and not isinstance(assignment, str | os.PathLike):
        raise InputError("extend is for an assignment that is read from a path")
    saved = None
    if assignment is None:
        method = "random" if method is None else method
    elif isinstance(assignment, str | os.PathLike):
        saved, assignment = assignment, None
    elif isinstance(assignment, Partition):
        parts = assignment.parts if parts is None else parts
    elif parts is None:
        raise InputError("give the number of parts along with an array of part numbers")
    dispatch = Dispatch(
        output,
        parts,
        method=method,
        saved=saved,
        extend=extend,
        seed=seed,
        engine=engine,
        master=master,
        assignment_only=assignment_only,
        lossy=lossy,
    )
    return dispatch.run(graph, assignment, name=name)
