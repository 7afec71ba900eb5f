"""What is dispatched: a built or chunked folder, which stays on disk, or a graph in memory."""

import itertools
import math
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..errors import InputError, OutputError, file_error
from ..graph.ids import Ids
from ..io.catalog import described_format
from ..io.chunked.columns import open_ends, open_feature
from ..io.chunked.derived_record import config_file
from ..io.chunked.meanings import meanings_of
from ..io.chunked.metadata import Kind, Relation, kind_name, load_metadata
from ..io.chunked.names import BUILD_RECORD, LAUNCH_ARGUMENTS, RAW_IDS
from ..io.chunked.raw_ids import check_mapping
from ..io.formats import chunked
from ..io.options import ReadOptions
from ..preprocess.partition._base import GroupedEdgeCut
from ..preprocess.partition._batches import assign_batches
from ..preprocess.partition._running import assign
from ..runtime.arrays import Array
from ..runtime.phases import notice, phase
from ..wording import first_few, option
from .tables import Table

_STREAMING_BYTES, _BYTES_PER_VERTEX = 1 << 29, 96  # the memory that a streaming method is given


def is_folder(source: object) -> bool:
    """Whether `source` names a built or chunked graph."""
    return isinstance(source, str | os.PathLike) and described_format(Path(source)) == "chunked"


class Source(ABC):
    name: str
    files: list[Path]
    config: Path | None  # GSProcessing's, with its transformations
    record: Path | None = None  # of the build, which a model checks
    vertices: dict[str, Table]
    edges: dict[Relation, Table]
    losses: list[str]  # what the parts would lack, or hold wrongly

    @property
    def counts(self) -> dict[str, int]:
        return {name: table.rows for name, table in self.vertices.items()}

    @property
    def tables(self) -> list[Table]:
        return [*self.vertices.values(), *self.edges.values()]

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


class FolderSource(Source):
    def __init__(self, path: Path) -> None:
        self._metadata = metadata = load_metadata(path)
        chunked.require_room(metadata)
        self._meanings = meanings_of(metadata)
        self.name, self.files = metadata.name, chunked.files_in(metadata)
        self.config = config_file(metadata.folder)
        if self.config is not None and not self.config.is_file():
            raise file_error(self.config, f"{LAUNCH_ARGUMENTS} calls for this file, but it is not there")
        self.record = next(filter(Path.is_file, [metadata.folder / BUILD_RECORD]), None)
        self.vertices = {name: self._table(name, count) for name, count in metadata.vertex_counts.items()}
        self.edges = {relation: self._table(relation) for relation in metadata.edges}
        self._copies, self.losses = self._mappings(), []
        if self.config is None and metadata.document["graph_info"].is_given:
            notice(f"there is no {LAUNCH_ARGUMENTS}, so no config is copied")
            self.losses = list(self._possible_negatives())

    def _possible_negatives(self) -> Iterator[str]:
        """Only GSProcessing's config tells hard negatives, which must be renumbered, from other integers."""
        for relation, table in self.edges.items():
            for name, column in table.features.items():
                if column.dtype.kind == "i" and not column.is_scalar and math.prod(column.shape) > 1:
                    what = f"{name!r} of {kind_name(relation)!r}"
                    yield f"{what} as hard negatives, if it is that: {LAUNCH_ARGUMENTS} would tell"

    def _table(self, kind: Kind, rows: int = 0) -> Table:
        ends = None if isinstance(kind, str) else open_ends(self._metadata, kind)
        rows, meaning, features = ends.rows if ends else rows, self._meanings[kind], {}
        for name, entry in self._metadata.features[kind].items():
            features[name] = column = open_feature(entry, rows, is_index=meaning.is_index(name))
            if column.has_gaps and name not in meaning.negatives:
                filled = "-1" if meaning.is_index(name) else "NaN, among floats"
                notice(f"{name!r} of {kind_name(kind)!r} has missing values, which DistDGL holds as {filled}")
            if name in meaning.negatives and column.dtype.kind not in "iu":
                raise entry.origin.error(f"holds hard negatives, which must be integers, not {column.dtype}")
        return Table(kind, rows, features, ends, tuple(one for one in meaning.negatives if one in features))

    def _mappings(self) -> dict[Path, Path]:
        """All of the folder; and a listed file from elsewhere goes where GraphStorm will look for it."""
        top = self._metadata.folder / RAW_IDS
        places = {file: file.relative_to(top) for file in sorted(top.rglob("*")) if file.is_file()}
        moved = {}
        for name, count in self.counts.items():
            files = chunked.mapping_files(self._metadata, name)
            check_mapping(files, name, count)
            for number, file in enumerate(files):
                if not (file in places and file.is_relative_to(top / name)):
                    moved[Path(name, "parquet", f"listed-{number:05}.parquet")] = file
        elsewhere = set(moved.values())
        return {place: file for file, place in places.items() if file not in elsewhere} | moved

    def ids(self) -> Ids:
        return chunked.read_structure(self._metadata, False, True).id_index

    def assign(self, step: GroupedEdgeCut) -> Array:
        if step.streams and step.reads_edges and not step.balance_train:
            limit = _STREAMING_BYTES + _BYTES_PER_VERTEX * sum(self.counts.values())
            return assign_batches(self.counts, self._all_edges(), step, limit)
        with phase("read"):
            if step.balance_train:
                graph = chunked.read(self._metadata.document.file, ReadOptions())
            else:
                graph = chunked.read_structure(self._metadata, step.reads_edges, step.method == "hash")
        return np.asarray(assign(graph, step))

    def _all_edges(self) -> Iterator[tuple[Array, Array]]:
        """With the ends counted through all the types."""
        first = dict(zip(self.counts, itertools.accumulate(self.counts.values(), initial=0), strict=False))
        for (source, _, target), table in self.edges.items():
            for ends in table.ends.batches(0, table.rows) if table.ends else ():
                yield ends[:, 0] + first[source], ends[:, 1] + first[target]

    def write_mappings(self, folder: Path) -> None:
        for name, file in self._copies.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name)
