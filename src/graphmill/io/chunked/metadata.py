"""The metadata file of a chunked graph, checked before any data file is opened."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from ...errors import file_error
from .chunks import CHUNKS, Chunk
from .columns import Column, Ends
from .document import Place, load
from .names import METADATA_NAMES, Kind, Relation
from .schema import Entry, MetadataDocument

_SECTIONS_BY_TYPE = {"node_type": ("node_data", "raw_id_mappings"), "edge_type": ("edges", "edge_data")}


class ArrayFiles:
    """The files that hold one array, in order."""

    def __init__(self, entry: Entry, place: Place, formats: tuple[str, ...]) -> None:
        self.place, self._format, self._row_counts = place, entry.format.name.lower(), entry.row_counts
        self.files = [place.file.parent / name for name in entry.data]
        if self._format not in formats:
            cause = f"must be {' or '.join(formats)}, not {entry.format.name!r}"
            raise place.at("format", "name").error(cause)
        if entry.row_counts is not None:
            place.at("row_counts").require_length(entry.row_counts, len(self.files), "one for each file")

    def existing(self) -> list[Path]:
        for at, file in enumerate(self.files):
            if not os.path.isfile(file):  # Path's own raises for a name that is too long
                cause = f"names {file}, which is not {'a file' if os.path.exists(file) else 'there'}"
                raise self.place.at("data", at).error(cause)
        return self.files

    def chunks(self, wanted: int | None, counted_by: str) -> list[Chunk]:
        chunks: list[Chunk] = [CHUNKS[self._format](file) for file in self.existing()]
        for at, declared in enumerate(self._row_counts or ()):
            if declared != chunks[at].rows:
                cause = f"says {declared:,} rows, but {self.files[at]} has {chunks[at].rows:,}"
                raise self.place.at("row_counts", at).error(cause)
        if wanted not in (None, found := sum(chunk.rows for chunk in chunks)):
            raise self.place.error(f"has {found:,} rows in its files, but {counted_by} {wanted:,}")
        return chunks

    def open(self, rows: int, *, is_index: bool) -> Column:
        return Column(self.chunks(rows, "its type has"), is_index=is_index)


class Metadata:
    """`path` is the metadata file, or its folder."""

    def __init__(self, path: Path) -> None:
        self.file = metadata_file(path)
        document, top = load(MetadataDocument, self.file), Place(self.file)
        self.folder, self.name, self.info = self.file.parent, document.graph_name, document.graph_info
        _check_types(document, top)
        self.vertex_counts = _vertex_counts(document, top)
        self.edges: dict[Relation, ArrayFiles] = {}
        self.features: dict[Kind, dict[str, ArrayFiles]] = {}  # every type is a key
        for name in document.node_type:
            self.features[name] = _features(document.node_data.get(name, {}), top.at("node_data", name))
        for at, name in enumerate(document.edge_type):
            relation = parse_relation(name, self.vertex_counts, top.at("edge_type", at))
            if name not in document.edges:
                raise top.at("edges", name).error("is missing")
            self.edges[relation] = ArrayFiles(document.edges[name], top.at("edges", name), tuple(CHUNKS))
            self.features[relation] = _features(document.edge_data.get(name, {}), top.at("edge_data", name))
        _refuse_unlisted(document, top)
        self._edge_counts = dict(zip(self.edges, document.num_edges_per_type or (), strict=False))
        self.raw_ids = {
            name: ArrayFiles(entry, top.at("raw_id_mappings", name), ("parquet",))
            for name, entry in document.raw_id_mappings.items()
        }

    def data_files(self) -> list[Path]:
        groups = [self.edges.values(), self.raw_ids.values(), *map(dict.values, self.features.values())]
        return [file for arrays in groups for array in arrays for file in array.files]

    def open_ends(self, relation: Relation) -> Ends:
        chunks = self.edges[relation].chunks(self._edge_counts.get(relation), "$.num_edges_per_type says")
        return Ends(chunks, [(name, self.vertex_counts[name]) for name in relation[::2]])


def metadata_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    for name in METADATA_NAMES:
        if (path / name).is_file():
            return path / name
    raise file_error(path, "there is no metadata.json here, so it is not a finished built or chunked graph")


def parse_relation(name: str, vertex_types: Collection[str], place: Place) -> Relation:
    """The vertex types settle where to split, since a name may hold a colon of its own."""
    colons = [at for at, character in enumerate(name) if character == ":"]
    splits = [
        (name[:first], name[first + 1 : last], name[last + 1 :])
        for first in colons
        if name[:first] in vertex_types
        for last in colons
        if first < last and name[last + 1 :] in vertex_types
    ]
    if len(splits) != 1:
        known = ", ".join(map(repr, vertex_types))
        raise place.error(f"is {name!r}, but must be SOURCE:RELATION:DESTINATION with ends among {known}")
    return splits[0]


def _check_types(document: MetadataDocument, top: Place) -> None:
    if not document.node_type:
        raise top.at("node_type").error("lists no type")
    for listing in _SECTIONS_BY_TYPE:
        first_at: dict[str, int] = {}
        for at, name in enumerate(getattr(document, listing)):
            if first_at.setdefault(name, at) != at:
                raise top.at(listing, at).error(f"repeats {name!r}")
    if (counts := document.num_edges_per_type) is not None:
        top.at("num_edges_per_type").require_length(counts, len(document.edge_type), "one for each edge type")


def _refuse_unlisted(document: MetadataDocument, top: Place) -> None:
    for listing, sections in _SECTIONS_BY_TYPE.items():
        for section in sections:
            if unlisted := getattr(document, section).keys() - getattr(document, listing):
                raise top.at(section, min(unlisted)).error(f"is for a type that $.{listing} does not list")


def _vertex_counts(document: MetadataDocument, top: Place) -> dict[str, int]:
    place, counts = top.at("num_nodes_per_type"), document.num_nodes_per_type
    if counts is None and document.num_nodes_per_chunk is not None:
        place, counts = top.at("num_nodes_per_chunk"), list(map(sum, document.num_nodes_per_chunk))
    if counts is None:
        raise place.error("is missing")
    place.require_length(counts, len(document.node_type), "one for each node type")
    return dict(zip(document.node_type, counts, strict=True))


def _features(entries: Mapping[str, Entry], place: Place) -> dict[str, ArrayFiles]:
    return {name: ArrayFiles(entry, place.at(name), ("parquet", "numpy")) for name, entry in entries.items()}
