"""What to build. Both config formats become these frozen, picklable records."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ..graph.columns import USUAL_MASKS

Format = Literal["csv", "parquet", "json", "hdf5"]
Task = Literal["classification", "regression", "link_prediction"]
TOKEN_OUTPUTS = ("input_ids", "attention_mask", "token_type_ids")
RESERVED = "__graphmill_"  # begins the names of columns that a build adds beside the user's


@dataclass(frozen=True)
class Source:
    """The files of one table. `where`, here and below, is the JSON path to quote in an error."""

    format: Format
    files: tuple[str, ...]  # files, folders and globs, relative to the input prefix
    separator: str | None = None
    column_names: tuple[str, ...] | None = None  # given when the files have no header row
    null_values: tuple[str, ...] = ()  # null like the empty field
    where: str = field(default="", compare=False)
    quote: str = '"'  # empty for no quoting
    encoding: str | None = None
    skip_rows: int = 0


@dataclass(frozen=True)
class Feature:
    name: str
    column: str
    transformation: str = "no-op"
    options: Mapping[str, Any] = field(default_factory=dict)  # validated, under their native names
    saved: Mapping[str, Any] | None = None  # an entry of precomputed_transformations.json
    outputs: tuple[str, ...] = ()  # the names it writes, if not just its own
    where: str = field(default="", compare=False)

    @property
    def names(self) -> tuple[str, ...]:
        return self.outputs or (self.name,)


@dataclass(frozen=True)
class RateSplit:
    train: float = 0.8
    val: float = 0.1
    test: float = 0.1


@dataclass(frozen=True)
class CustomSplit:
    """Parquet files of raw ids. `columns` names one of their columns for nodes, two for edges."""

    train: tuple[str, ...]
    val: tuple[str, ...]
    test: tuple[str, ...]
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Label:
    task: Task
    column: str  # empty for link prediction
    split: RateSplit | CustomSplit = RateSplit()
    separator: str | None = None
    masks: tuple[str, ...] = USUAL_MASKS
    where: str = field(default="", compare=False)


@dataclass(frozen=True)
class Table:
    """One node entry, or one edge type. `type` is the node type or `src:rel:dst`."""

    type: str
    features: tuple[Feature, ...]
    labels: tuple[Label, ...]
    where: str

    @property
    def columns(self) -> tuple[str, ...]:
        """The input columns that its features and labels read."""
        names = [feature.column for feature in self.features] + [label.column for label in self.labels]
        return tuple(dict.fromkeys(name for name in names if name))


@dataclass(frozen=True)
class NodeTable(Table):
    """The first table of a type fixes its ids; later ones are joined to them."""

    source: Source
    id_column: str


@dataclass(frozen=True)
class EdgeSource:
    source: Source
    src_column: str
    dst_column: str


@dataclass(frozen=True)
class EdgeTable(Table):
    """Several entries of one edge type are its `sources`, whose rows follow one another."""

    src_type: str
    relation: str
    dst_type: str
    sources: tuple[EdgeSource, ...]

    @property
    def reverse_type(self) -> str:
        return f"{self.dst_type}:{self.relation}-rev:{self.src_type}"


@dataclass(frozen=True)
class Plan:
    nodes: tuple[NodeTable, ...]
    edges: tuple[EdgeTable, ...]
    homogeneous: bool = False  # the types are already renamed _N and _E
    config: Mapping[str, Any] = field(default_factory=dict)  # the graph in the native format
    notices: tuple[str, ...] = ()  # to show the user before any work
    doubts: tuple[str, ...] = ()  # what stops `build`, though GSProcessing lets it pass

    @property
    def tables(self) -> tuple[Table, ...]:
        return (*self.nodes, *self.edges)

    @property
    def node_types(self) -> tuple[str, ...]:
        """Those with a node entry first, then those that only edges name."""
        ends = [end for table in self.edges for end in (table.src_type, table.dst_type)]
        return tuple(dict.fromkeys([table.type for table in self.nodes] + ends))


def edge_type_of(entry: Mapping[str, Any]) -> str:
    """The type of an edge entry in the native format."""
    relation = entry["relation"]
    name = f"{relation['column']}-{relation['type']}" if relation.get("column") else relation["type"]
    return f"{entry['source']['type']}:{name}:{entry['dest']['type']}"
