"""A built or chunked folder, as tables to dispatch. It stays on disk."""

import itertools
import math
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..errors import file_error
from ..graph.graph import Graph
from ..graph.ids import Ids
from ..io.chunked.launch import config_file
from ..io.chunked.metadata import Metadata
from ..io.chunked.names import BUILD_RECORD, LAUNCH_ARGUMENTS, RAW_IDS, Kind, kind_name
from ..io.chunked.raw_ids import check_mapping
from ..io.chunked.roles import roles_of
from ..io.formats import chunked
from ..io.options import ReadOptions
from ..preprocess.partition.common.base import GroupedEdgeCut
from ..preprocess.partition.common.batches import assign_batches
from ..preprocess.partition.common.running import assign
from ..runtime.arrays import Array
from ..runtime.phases import notice, phase
from .sources import DispatchSource
from .tables import TypeTable

_STREAMING_BYTES, _BYTES_PER_VERTEX = 1 << 29, 96  # the memory that a streaming method is given


class FolderSource(DispatchSource):
    def __init__(self, path: Path) -> None:
        self._metadata = metadata = Metadata(path)
        chunked.require_room(metadata)
        self._roles_by_type = roles_of(metadata)
        self.name, self.files = metadata.name, chunked.files_in(metadata)
        self.config = config_file(metadata.folder)
        if self.config is not None and not self.config.is_file():
            raise file_error(self.config, f"{LAUNCH_ARGUMENTS} calls for this file, but it is not there")
        self.record = next(filter(Path.is_file, [metadata.folder / BUILD_RECORD]), None)
        self.vertices = {name: self._table(name, count) for name, count in metadata.vertex_counts.items()}
        self.edges = {relation: self._table(relation) for relation in metadata.edges}
        self._copies, self.losses = self._mappings(), []
        if self.config is None and metadata.info is not None:
            notice(f"there is no {LAUNCH_ARGUMENTS}, so no config is copied")
            self.losses = list(self._possible_negatives())

    def _possible_negatives(self) -> Iterator[str]:
        """Only GSProcessing's config tells hard negatives, which must be renumbered, from other integers."""
        for relation, table in self.edges.items():
            for name, column in table.features.items():
                if column.dtype.kind == "i" and not column.is_scalar and math.prod(column.shape) > 1:
                    what = f"{name!r} of {kind_name(relation)!r}"
                    yield f"{what} as hard negatives, if it is that: {LAUNCH_ARGUMENTS} would tell"

    def _table(self, kind: Kind, rows: int = 0) -> TypeTable:
        ends = None if isinstance(kind, str) else self._metadata.open_ends(kind)
        rows, roles, features = ends.rows if ends else rows, self._roles_by_type[kind], {}
        for name, files in self._metadata.features[kind].items():
            features[name] = column = files.open(rows, is_index=roles.is_index(name))
            if column.has_gaps and name not in roles.negatives:
                filled = "-1" if roles.is_index(name) else "NaN, among floats"
                notice(f"{name!r} of {kind_name(kind)!r} has missing values, which DistDGL holds as {filled}")
            if name in roles.negatives and column.dtype.kind not in "iu":
                raise files.place.error(f"holds hard negatives, which must be integers, not {column.dtype}")
        return TypeTable(kind, rows, features, ends, tuple(one for one in roles.negatives if one in features))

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

    def graph(self) -> Graph:
        with phase("read"):
            return chunked.read(self._metadata.file, ReadOptions())

    def ids(self) -> Ids:
        return chunked.read_structure(self._metadata, False, True).id_index

    def assign(self, step: GroupedEdgeCut) -> Array:
        if step.balance_train:
            return np.asarray(assign(self.graph(), step))
        if step.streams and step.reads_edges:
            limit = _STREAMING_BYTES + _BYTES_PER_VERTEX * sum(self.counts.values())
            return assign_batches(self.counts, self._all_edges(), step, limit)
        with phase("read"):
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
