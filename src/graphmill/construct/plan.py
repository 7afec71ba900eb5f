"""What to build. Both config formats become these frozen, picklable records."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ..graph.columns import USUAL_MASKS

Format = Literal["csv", "parquet", "json", "hdf5"]
Task = Literal["classification", "regression", "link_prediction"]
RESERVED = "__graphmill_"  # begins the names of columns that a build adds beside the user's


@dataclass(frozen=True)
class InputTable:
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
    decimal_commas: tuple[str, ...] = ()  # the columns that write 0.5 as 0,5


@dataclass(frozen=True)
class Feature:
    name: str
    columns: tuple[str, ...]  # each is transformed by itself, and the results stand side by side
    transformation: str = "no-op"
    options: Mapping[str, Any] = field(default_factory=dict)  # validated, under their native names
    earlier: Mapping[str, Any] | None = None  # what an earlier build fitted
    earlier_width: int | None = None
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
    unused: float = 0.0

    @property
    def rates(self) -> list[float]:
        return [self.train, self.val, self.test]


@dataclass(frozen=True)
class CustomSplit:
    """Files of raw ids. `columns` names one of their columns for nodes and two for edges; JSON has none."""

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
    masks: tuple[str, ...] = USUAL_MASKS  # none if no row is in any split
    where: str = field(default="", compare=False)
    keep_numbers: bool = False
    earlier: Mapping[str, Any] | None = None

    @property
    def name(self) -> str:
        """Link prediction has no column, so its first mask tells two such tasks apart."""
        return self.column or "".join(self.masks[:1])


@dataclass(frozen=True)
class PlannedTable:
    """One node entry, or one edge type. `type` is the node type or `src:rel:dst`."""

    type: str
    features: tuple[Feature, ...]
    labels: tuple[Label, ...]
    where: str

    @property
    def columns(self) -> tuple[str, ...]:
        """The input columns that its features and labels read."""
        names = [name for feature in self.features for name in feature.columns]
        names += [label.column for label in self.labels]
        return tuple(dict.fromkeys(name for name in names if name))

    @property
    def formats(self) -> set[Format]:
        return set()


@dataclass(frozen=True)
class NodeTable(PlannedTable):
    """The first table of a type fixes its ids; later ones are joined to them, unless they `adds_nodes`."""

    source: InputTable
    id_columns: tuple[str, ...]  # one, or none if rows are matched by position
    adds_nodes: bool = False

    @property
    def formats(self) -> set[Format]:
        return {self.source.format}


@dataclass(frozen=True)
class EdgeInput:
    source: InputTable
    id_columns: tuple[str, ...]  # the two ends, or none if rows are matched by position
    optional: tuple[bool, ...] = (False, False)  # for each end, whether a row that lacks it is just no edge
    adds_nodes: tuple[bool, ...] = (False, False)


@dataclass(frozen=True)
class EdgeTable(PlannedTable):
    """Several entries of one edge type are its `sources`, whose rows follow one another.

    An entry with no ends is a further table, which adds features and labels to the type's first.
    """

    src_type: str
    relation: str
    dst_type: str
    sources: tuple[EdgeInput, ...]

    @property
    def formats(self) -> set[Format]:
        return {one.source.format for one in self.sources}

    @property
    def has_ends(self) -> bool:
        return bool(self.sources[0].id_columns)

    @property
    def end_columns(self) -> list[list[str]]:
        return [list(one.id_columns) for one in self.sources]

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
    reverse_edges: bool = False
    drop_bad_rows: bool = False  # as the config says
    as_gs_processing: bool = False  # which pools categories, drops rows and lets doubts pass

    @property
    def edge_types(self) -> tuple[EdgeTable, ...]:
        return tuple(table for table in self.edges if table.has_ends)

    @property
    def types_that_edges_add_to(self) -> set[str]:
        return {
            end
            for table in self.edges
            for source in table.sources
            for end, adds in zip((table.src_type, table.dst_type), source.adds_nodes, strict=True)
            if adds
        }

    @property
    def graph_node_types(self) -> list[str]:
        """GSProcessing leaves out those that no edge has."""
        ends = {end for table in self.edges for end in (table.src_type, table.dst_type)}
        return sorted(ends if ends and self.as_gs_processing else self.node_types)

    @property
    def tables(self) -> tuple[PlannedTable, ...]:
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
