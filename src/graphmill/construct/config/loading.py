"""A whole config to a plan: which format it is in, and the rules that span its entries."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from ...errors import InputError, file_error
from ...io.json_text import Location, json_path
from ...wording import counted, option
from ..lookalikes import lookalikes
from ..plan import (
    RESERVED,
    TOKEN_OUTPUTS,
    EdgeSource,
    EdgeTable,
    Feature,
    Label,
    NodeTable,
    Plan,
    Table,
    edge_type_of,
)
from . import entries, gconstruct, native
from .checking import Checker, suggestion
from .saved import Saved

T = TypeVar("T", bound=Table)


def plan_from(
    document: Any, name: str, saved: bytes | None = None, *, add_reverse_edges: bool = False
) -> Plan:
    """`name` is for messages. `saved` is the content of precomputed_transformations.json."""
    checker = Checker(name)
    if not isinstance(document, Mapping):
        raise InputError(f'{name}: a config is a JSON object, with "graph" or with "nodes" and "edges"')
    document = _as_json(document, name)
    if not _is_native(document):
        document = gconstruct.to_native(document, checker)
        checker.spell = gconstruct.spelling
    graph = checker.require(native.Config, document).graph
    if graph.add_reverse_edges not in (None, add_reverse_edges):
        cure = option("reverse_edges", bool(graph.add_reverse_edges))
        checker.doubt(["graph", "add_reverse_edges"], f"not read: `build` takes {cure} for that")
    plan = _plan(graph, document["graph"], checker)
    plan = _with_distinct_names(plan, checker)
    if add_reverse_edges:
        _check_reverse_names(plan, name)
    as_written = plan
    if len(plan.node_types) == 1 and len(plan.edges) == 1:
        plan = _homogeneous(plan)
    if saved is not None:
        plan = _with_saved(plan, as_written, Saved(saved))
    return replace(plan, notices=(*checker.notices, *plan.notices), doubts=tuple(checker.doubts))


def _as_json(value: Any, name: str, location: Location = ()) -> Any:
    """A copy that can be saved with the graph, and in which no two entries share an object."""
    if isinstance(value, Mapping):
        return {str(key): _as_json(item, name, [*location, str(key)]) for key, item in value.items()}
    if hasattr(value, "tolist"):  # from NumPy or pandas
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_as_json(item, name, [*location, index]) for index, item in enumerate(value)]
    if not isinstance(value, str | int | float | os.PathLike | None):
        raise file_error(name, f"{json_path(location)}: JSON cannot hold a {type(value).__name__}")
    return os.fsdecode(value) if isinstance(value, os.PathLike) else value


def _is_native(document: Mapping[str, Any]) -> bool:
    version = str(document.get("version")).lower()
    if version.startswith(("gsprocessing", "gconstruct")):
        return version.startswith("gsprocessing")
    return "edges" not in document and any(str(key).strip().lower() == "graph" for key in document)


def _plan(graph: native.Graph, config: dict[str, Any], checker: Checker) -> Plan:
    if not graph.nodes and not graph.edges:
        checker.error(["graph", "edges"], "the config has no node entry and no edge entry")
    nodes = [_node(node, ("graph", "nodes", index), checker) for index, node in enumerate(graph.nodes or ())]
    edges: dict[str, EdgeTable] = {}
    for index, edge in enumerate(graph.edges):
        at = ("graph", "edges", index)
        table = _edge(edge, edge_type_of(config["edges"][index]), at, checker)
        if first := edges.get(table.type):
            if (first.features, first.labels) != (table.features, table.labels):
                checker.error(
                    at, f"{first.where} is also {table.type}; both need the same features and labels"
                )
            if table.sources[0] in first.sources:
                checker.doubt(at, f"an earlier entry is the same, so these {table.type} edges come twice")
            table = replace(first, sources=first.sources + table.sources)
        edges[table.type] = table
    checker.stop_on_errors()
    plan = Plan(tuple(nodes), tuple(edges.values()), config=config)
    _doubt_loose_types(plan, checker)
    return plan


def _doubt_loose_types(plan: Plan, checker: Checker) -> None:
    """A misspelt type would take its nodes from the edges, as any does that has no node entry."""
    listed = {table.type for table in plan.nodes}
    ends = {end: table for table in reversed(plan.edges) for end in (table.src_type, table.dst_type)}
    for table in plan.nodes:
        if ends and table.type not in ends:
            checker.notice(table.where, f'no edge has the type "{table.type}", so the graph leaves it out')
    for name, edge in ends.items():
        if name not in listed and (hint := suggestion(name, sorted(listed), cutoff=0.85)):
            checker.doubt(edge.where, f'"{name}" has no node entry{hint}')
    if pair := lookalikes(name for name in ends if name not in listed):
        checker.doubt(["graph", "edges"], f"{pair} are two node types; if they are meant to be, rename one")


def _parts(
    entry: native.Entry, at: Location, checker: Checker
) -> tuple[tuple[Feature, ...], tuple[Label, ...], str]:
    on_edges = isinstance(entry, native.Edge)
    features = tuple(
        entries.feature(item, [*at, "features", index], on_edges, checker)
        for index, item in enumerate(entry.features or ())
    )
    labels = tuple(
        entries.label(item, [*at, "labels", index], on_edges, checker)
        for index, item in enumerate(entry.labels or ())
    )
    return features, labels, checker.path(at)


def _node(node: native.Node, at: Location, checker: Checker) -> NodeTable:
    table = NodeTable(
        node.type, *_parts(node, at, checker), entries.source(node.data, at, checker), node.column
    )
    _check_columns(node.data, [node.column, *table.columns], at, checker)
    return table


def _edge(edge: native.Edge, name: str, at: Location, checker: Checker) -> EdgeTable:
    source = EdgeSource(entries.source(edge.data, at, checker), edge.source.column, edge.dest.column)
    src_type, relation, dst_type = name.split(":")
    if (src_type, source.src_column) == (dst_type, source.dst_column):
        checker.notice(at, f'both ends are the column "{source.src_column}", so every edge is a loop')
    if edge.relation.column:
        checker.doubt([*at, "relation", "column"], f'this only renames the relation to "{relation}"')
    table = EdgeTable(name, *_parts(edge, at, checker), src_type, relation, dst_type, (source,))
    _check_columns(edge.data, [source.src_column, source.dst_column, *table.columns], at, checker)
    return table


def _check_columns(data: native.Data, used: list[str], at: Location, checker: Checker) -> None:
    for column in used:
        if column.startswith(RESERVED):
            checker.error(at, f'a column\'s name may not begin with "{RESERVED}"; rename "{column}"')
        if data.column_names and column not in data.column_names:
            checker.error(
                [*at, "data", "column_names"], f'the entry reads "{column}", which is not listed here'
            )


def _with_distinct_names(plan: Plan, checker: Checker) -> Plan:
    """Names the outputs of tokenizers, and refuses two outputs of one name on a type."""
    owners: dict[tuple[str, str], str] = {}

    def claim(table: Table, names: tuple[str, ...], where: str, remedy: str) -> None:
        for name in names:
            if (owner := owners.setdefault((table.type, name), where)) != where:
                raise InputError(f'{checker.name}: {where}: {owner} already writes "{name}"; {remedy}')

    def named(table: T) -> T:
        features = []
        for feature in table.features:
            if feature.options.get("action") == "tokenize_hf":
                prefix = f"{feature.name}_" if (table.type, TOKEN_OUTPUTS[0]) in owners else ""
                feature = replace(feature, outputs=tuple(prefix + name for name in TOKEN_OUTPUTS))
                if prefix:
                    checker.notice(feature.where, f"writes {', '.join(feature.outputs)}")
            claim(table, (feature.name, *feature.outputs), feature.where, "give the feature another name")
            features.append(feature)
        for label in table.labels:
            if label.column in label.masks:
                raise InputError(
                    f'{checker.name}: {label.where}: "{label.column}" is both the label and a mask'
                )
            if label.column:
                claim(
                    table, (label.column,), label.where, "a label has its column's name, so rename the other"
                )
            claim(table, label.masks, label.where, "give each label its own mask_field_names")
        return replace(table, features=tuple(features))

    return replace(plan, nodes=tuple(map(named, plan.nodes)), edges=tuple(map(named, plan.edges)))


def _check_reverse_names(plan: Plan, name: str) -> None:
    forward = {table.type: table for table in plan.edges}
    for table in plan.edges:
        if other := forward.get(table.reverse_type):
            raise InputError(
                f"{name}: {other.where}: {other.type} is also the name of the reverse of {table.where}; "
                "rename the relation, or build without reverse edges"
            )


def _homogeneous(plan: Plan) -> Plan:
    for node in plan.config.get("nodes") or ():
        node["type"] = "_N"
    for edge in plan.config["edges"]:
        edge["source"] = {**edge["source"], "type": "_N"}
        edge["dest"] = {**edge["dest"], "type": "_N"}
        edge["relation"] = {"type": "_E"}
    nodes = tuple(replace(table, type="_N") for table in plan.nodes)
    edge = replace(plan.edges[0], type="_N:_E:_N", src_type="_N", relation="_E", dst_type="_N")
    return replace(plan, nodes=nodes, edges=(edge,), homogeneous=True)


def _with_saved(plan: Plan, as_written: Plan, saved: Saved) -> Plan:
    def attached(section: str, table: T, written: T) -> T:
        names = table.type, written.type
        return replace(table, features=tuple(saved.attach(one, section, names) for one in table.features))

    nodes = tuple(map(partial(attached, "node_features"), plan.nodes, as_written.nodes))
    edges = tuple(map(partial(attached, "edge_features"), plan.edges, as_written.edges))
    saved.checker.stop_on_errors()
    used = sum(feature.saved is not None for table in (*nodes, *edges) for feature in table.features)
    summary = f"{saved.checker.name}: applying the saved statistics of {counted(used, 'feature')}"
    return replace(plan, nodes=nodes, edges=edges, notices=(summary, *saved.checker.notices))
