"""The metadata file of a chunked graph, checked before any data file is opened."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...errors import file_error
from .document import Value
from .names import METADATA_NAMES

Relation = tuple[str, str, str]
Kind = str | Relation  # a vertex type or an edge type


def kind_name(kind: Kind) -> str:
    return kind if isinstance(kind, str) else ":".join(kind)


@dataclass(frozen=True)
class Entry:
    """The files that hold one array, in order."""

    origin: Value
    format: str
    files: tuple[Path, ...]
    row_counts: tuple[int, ...] | None


@dataclass(frozen=True)
class Metadata:
    document: Value
    name: str
    vertex_counts: dict[str, int]
    edge_counts: dict[Relation, int | None]
    edges: dict[Relation, Entry]
    features: dict[Kind, dict[str, Entry]]  # every type is a key
    raw_ids: dict[str, Entry]

    @property
    def folder(self) -> Path:
        return self.document.file.parent

    def data_files(self) -> list[Path]:
        groups = [self.edges.values(), self.raw_ids.values(), *map(dict.values, self.features.values())]
        return [file for entries in groups for entry in entries for file in entry.files]


def metadata_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    for name in METADATA_NAMES:
        if (path / name).is_file():
            return path / name
    raise file_error(path, "there is no metadata.json here, so it is not a finished built or chunked graph")


def parse_relation(name: str, vertex_types: Collection[str], origin: Value) -> Relation:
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
        raise origin.error(f"is {name!r}, but must be SOURCE:RELATION:DESTINATION with ends among {known}")
    return splits[0]


def _distinct(listed: Value) -> dict[str, Value]:
    names: dict[str, Value] = {}
    for item in listed.items():
        if names.setdefault(item.text(), item) is not item:
            raise item.error(f"repeats {item.raw!r}")
    return names


def _entry(value: Value, formats: tuple[str, ...]) -> Entry:
    name = value["format"]["name"]
    if name.text().lower() not in formats:
        raise name.error(f"must be {' or '.join(formats)}, not {name.raw!r}")
    files = tuple(value.file.parent / file for file in value["data"].texts())
    counts = None
    if value["row_counts"].is_given:
        counts = tuple(item.count() for item in value["row_counts"].items(len(files), "one for each file"))
    return Entry(value, name.text().lower(), files, counts)


def _by_type(section: Value, types: Collection[str], listed_in: str) -> Mapping[str, Value]:
    members = section.otherwise({}).members()
    for name, member in members.items():
        if name not in types:
            raise member.error(f"is for a type that $.{listed_in} does not list")
    return members


def _vertex_counts(document: Value) -> dict[str, int]:
    types = _distinct(document["node_type"])
    if not types:
        raise document["node_type"].error("lists no type")
    counts = document["num_nodes_per_type"]
    if not counts.is_given and document["num_nodes_per_chunk"].is_given:  # as DGL's guide has it
        chunks = document["num_nodes_per_chunk"].items(len(types), "one for each node type")
        return {name: sum(map(Value.count, one.items())) for name, one in zip(types, chunks, strict=True)}
    return dict(zip(types, map(Value.count, counts.items(len(types), "one for each node type")), strict=True))


def load_metadata(path: Path) -> Metadata:
    """`path` is the metadata file, or its folder."""
    document = Value.load(metadata_file(path))
    vertex_counts = _vertex_counts(document)
    relations = {
        name: parse_relation(name, vertex_counts, item)
        for name, item in _distinct(document["edge_type"]).items()
    }
    edge_counts: dict[Relation, int | None] = dict.fromkeys(relations.values())
    if document["num_edges_per_type"].is_given:
        counts = document["num_edges_per_type"].items(len(relations), "one for each edge type")
        edge_counts.update(zip(relations.values(), map(Value.count, counts), strict=True))
    _by_type(document["edges"], relations, "edge_type")
    edges = {
        relation: _entry(document["edges"][name], ("csv", "parquet", "numpy"))
        for name, relation in relations.items()
    }
    every_kind: list[Kind] = [*vertex_counts, *edges]
    features: dict[Kind, dict[str, Entry]] = {kind: {} for kind in every_kind}
    sections: dict[str, Mapping[str, Kind]] = {"node": {one: one for one in vertex_counts}, "edge": relations}
    for side, kinds in sections.items():
        for name, columns in _by_type(document[f"{side}_data"], kinds, f"{side}_type").items():
            for column, value in columns.members().items():
                features[kinds[name]][column] = _entry(value, ("parquet", "numpy"))
    raw_ids = {
        name: _entry(value, ("parquet",))
        for name, value in _by_type(document["raw_id_mappings"], vertex_counts, "node_type").items()
    }
    graph_name = document["graph_name"].otherwise("graph").text()
    return Metadata(document, graph_name, vertex_counts, edge_counts, edges, features, raw_ids)
