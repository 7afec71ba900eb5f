"""A whole config to a plan: which format it is in, and the rules that span its entries."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from ...errors import InputError, file_error
from ...io.chunked.names import TOKEN_OUTPUTS
from ...io.json_text import Location, json_path
from ...wording import option
from ..lookalikes import lookalikes
from ..plan import (
    RESERVED,
    EdgeInput,
    EdgeTable,
    Feature,
    Label,
    NodeTable,
    Plan,
    PlannedTable,
    edge_type_of,
)
from . import entries, gconstruct, native
from .checking import Checker, suggestion
from .earlier import EarlierBuild
from .saved import SavedStatistics

T = TypeVar("T", bound=PlannedTable)


def plan_from(
    document: Any,
    name: str,
    earlier: EarlierBuild | SavedStatistics | None = None,
    *,
    reverse_edges: bool | None = None,
    as_gs_processing: bool = False,
) -> Plan:
    """`name` is for messages. With no word on `reverse_edges`, the config or the earlier build decides."""
    checker = Checker(name, as_gs_processing=as_gs_processing)
    if not isinstance(document, Mapping):
        raise InputError(f'{name}: a config is a JSON object, with "graph" or with "nodes" and "edges"')
    document = _as_json(document, name)
    if not _is_native(document):
        document = gconstruct.to_native(document, checker)
        checker.spell, checker.is_gconstruct = gconstruct.spelling, True
    config = checker.require(native.Config, document)
    graph = config.graph
    if reverse_edges is None:
        usual = isinstance(earlier, EarlierBuild) and earlier.record["reverse_edges"]
        reverse_edges = usual if graph.add_reverse_edges is None else graph.add_reverse_edges
    elif graph.add_reverse_edges not in (None, reverse_edges):
        given = option("reverse_edges", reverse_edges)
        checker.doubt(["graph", "add_reverse_edges"], f"this contradicts {given}; leave out one of the two")
    plan = _with_distinct_names(_plan(graph, document["graph"], checker), checker)
    if reverse_edges:
        _check_reverse_names(plan, name)
    plan = as_written = replace(
        plan,
        notices=tuple(checker.notices),
        doubts=tuple(checker.doubts),
        reverse_edges=reverse_edges,
        drop_bad_rows=config.drop_bad_rows or graph.drop_bad_rows,
    )
    if len(plan.node_types) == 1 and len(plan.edge_types) == 1:
        plan = _homogeneous(plan)
    return earlier.applied(plan, as_written) if earlier else plan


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
    further = []
    for index, edge in enumerate(graph.edges):
        at = ("graph", "edges", index)
        table = _edge(edge, edge_type_of(config["edges"][index]), at, checker)
        if not table.has_ends:
            if table.labels and not table.columns:
                checker.error(at, "link prediction belongs in the entry that names the two ends")
            further += [table] if table.columns else []
            continue
        if first := edges.get(table.type):
            if (first.features, first.labels) != (table.features, table.labels):
                checker.error(
                    at, f"{first.where} is also {table.type}; both need the same features and labels"
                )
            table = replace(first, sources=first.sources + table.sources)
        edges[table.type] = table
    nodes = [one for one in nodes if one.id_columns] + [
        one for one in nodes if not one.id_columns and one.columns
    ]
    as_gs_processing = checker.as_gs_processing
    plan = Plan(tuple(nodes), (*edges.values(), *further), config=config, as_gs_processing=as_gs_processing)
    _check_further_entries(plan, checker)
    checker.stop_on_errors()
    _doubt_loose_types(plan, checker)
    return plan


def _check_further_entries(plan: Plan, checker: Checker) -> None:
    growing = {one.type for one in plan.nodes if one.adds_nodes} | plan.types_that_edges_add_to
    for index, table in enumerate(plan.nodes):
        before = [one for one in plan.nodes[:index] if one.type == table.type]
        if not table.id_columns and (not before or table.type in growing):
            checker.error(table.where, f"with no id column, it needs one table that lists every {table.type}")
        if any(replace(one, where=table.where) == table for one in before):
            checker.doubt(table.where, "an earlier entry is the same; remove one")
    owners = {table.type for table in plan.edge_types if len(table.sources) == 1}
    for edge in plan.edges:
        if not edge.has_ends and edge.type not in owners:
            checker.error(edge.where, f"with no id columns, it needs one entry that lists every {edge.type}")


def _doubt_loose_types(plan: Plan, checker: Checker) -> None:
    """A misspelt type would take its nodes from the edges, as any does that has no node entry."""
    listed = {table.type: table for table in reversed(plan.nodes)}
    ends = {end: table for table in reversed(plan.edges) for end in (table.src_type, table.dst_type)}
    unlisted, unused = [name for name in ends if name not in listed], sorted(listed.keys() - ends.keys())
    # To GConstruct an unused entry is a type of its own, and with no columns it keeps nothing from the edges.
    with_columns = {table.type for table in plan.nodes if table.columns}
    meant = sorted(
        name for name in listed if name in ends or name in with_columns or not checker.is_gconstruct
    )
    stranded = [name for name in meant if name in unused]
    for name in unlisted:
        if hint := suggestion(name, meant, cutoff=0.85):
            checker.doubt(ends[name].where, f'"{name}" has no node entry{hint}')
        elif stranded and not plan.as_gs_processing:
            found = f'"{name}" has no node entry, and no edge has the type "{stranded[0]}"'
            checker.doubt(ends[name].where, f"{found}; give both one name, or remove that node entry")
    for name in unused if ends else ():
        outcome = "the graph leaves it out" if plan.as_gs_processing else "its nodes have no neighbours"
        checker.notice(listed[name].where, f'no edge has the type "{name}", so {outcome}')
    if pair := lookalikes(unlisted):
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
    ids, source = (node.column,) if node.column else (), entries.source(node.data, at, checker)
    table = NodeTable(node.type, *_parts(node, at, checker), source, ids, node.adds_nodes)
    _check_columns(node.data, [*ids, *table.columns], at, checker)
    return table


def _edge(edge: native.Edge, name: str, at: Location, checker: Checker) -> EdgeTable:
    ids = tuple(end.column for end in (edge.source, edge.dest) if end.column)
    optional, adds_nodes = zip(
        *((end.optional, end.adds_nodes) for end in (edge.source, edge.dest)), strict=True
    )
    source = EdgeInput(entries.source(edge.data, at, checker), ids, optional, adds_nodes)
    src_type, relation, dst_type = name.split(":")
    if len(ids) == 1:
        checker.error(at, "name the columns of both ends, or of neither")
    elif ids and (src_type, ids[0]) == (dst_type, ids[1]):
        checker.notice(at, f'both ends are the column "{ids[0]}", so every edge is a loop')
    if edge.relation.column:
        checker.doubt([*at, "relation", "column"], f'this only renames the relation to "{relation}"')
    table = EdgeTable(name, *_parts(edge, at, checker), src_type, relation, dst_type, (source,))
    _check_columns(edge.data, [*ids, *table.columns], at, checker)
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

    def claim(table: PlannedTable, names: tuple[str, ...], where: str, remedy: str) -> None:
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
    names: dict[str, Any] = {"type": "_N:_E:_N", "src_type": "_N", "relation": "_E", "dst_type": "_N"}
    return replace(
        plan, nodes=nodes, edges=tuple(replace(one, **names) for one in plan.edges), homogeneous=True
    )
