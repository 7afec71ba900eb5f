"""The JSON files of a build, laid out as GSProcessing writes them."""

import copy
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from ..errors import InputError
from ..io.chunked.build_record import VERSION, BuildRecord
from ..io.chunked.names import (
    BUILD_RECORD,
    CONFIG_SUFFIX,
    LABEL_MAPS,
    METADATA_NAMES,
    RAW_IDS,
    SAVED_STATISTICS,
)
from .layout import Folders
from .parts import Files
from .plan import EdgeTable, Plan, edge_type_of
from .transforms.interface import Fitted

_TASKS = {"classification": "class", "regression": "regression"}


def encode(value: Any) -> bytes:
    return json.dumps(value, indent=4, default=os.fspath).encode()


def graph_name(given: str | None, input_prefix: object) -> str:
    """A name that is derived from the input prefix is made valid; a given one must be."""
    if given is None:
        name = re.sub(r"[^\w-]", "_", str(input_prefix).rstrip("/").rpartition("/")[2])
        return name if _is_valid(name) else "graph"
    if not _is_valid(given):
        raise InputError(
            f'the graph name "{given}" should have only letters, digits, "_" and "-", and not only digits'
        )
    return given


def _is_valid(name: str) -> bool:
    return name.lstrip("0123456789").replace("-", "_").isidentifier()


def documents(
    plan: Plan,
    fitted: Sequence[Fitted],
    files: Files,
    *,
    graph_name: str,
    config_filename: str,
    seed: int,
    rebuild: Mapping[str, Any],
) -> dict[str, bytes]:
    """Each file's content by its name, in the order to write them. `files` has (path, rows) by folder."""
    order = {table.where: index for index, table in enumerate(plan.tables)}
    fitted = sorted(fitted, key=lambda one: order[one.table.where])
    saved: dict[str, dict[str, Any]] = {"node_features": {}, "edge_features": {}}
    for one in fitted:
        if one.saved:
            saved[f"{_side(one)}_features"].setdefault(one.table.type, {}).update(one.saved)
    config, record = _runtime_config(plan, fitted, rebuild["output"]), _record(plan, fitted, seed)
    contents = {
        BUILD_RECORD: {**record, "rebuild": rebuild},
        # With the record, a copy of this one file makes all features and labels again.
        SAVED_STATISTICS: saved if plan.as_gs_processing else {**saved, "graphmill": record},
        PurePosixPath(config_filename).stem + CONFIG_SUFFIX: config,
    }
    if renamed := {out.name: out.column for one in fitted for out in one.outputs if out.name != out.column}:
        contents["column_substitutions.json"] = renamed
    if label_maps := _lost_label_maps(fitted):
        contents[LABEL_MAPS] = label_maps
    metadata = _metadata(plan, fitted, files, graph_name, plan.reverse_edges and not plan.homogeneous)
    contents |= dict.fromkeys(METADATA_NAMES, metadata)
    return {name: encode(content) for name, content in contents.items()}


def _record(plan: Plan, fitted: Sequence[Fitted], seed: int) -> BuildRecord:
    names = [*plan.graph_node_types, *(table.type for table in plan.edge_types)]
    types: dict[str, Any] = {name: {"features": {}, "labels": {}} for name in names}
    for name in set(plan.graph_node_types) - {table.type for table in plan.nodes}:
        types[name]["sorted_ids"] = True
    for table in plan.edge_types:
        types[table.type]["ends"] = table.end_columns
    for one in fitted:
        for section, entries in one.record.items() if one.table.type in types else ():
            types[one.table.type][section] |= entries
    return {"version": VERSION, "reverse_edges": plan.reverse_edges, "seed": seed, "types": types}


def _lost_label_maps(fitted: Sequence[Fitted]) -> dict[str, Any]:
    """`graph_info` lists the classes of only one label of each type. These are the types with more."""
    maps: dict[str, dict[str, Any]] = {}
    for one in fitted:
        maps.setdefault(one.table.type, {}).update({name: it for name, it in one.label_maps.items() if it})
    return {kind: by_label for kind, by_label in maps.items() if len(by_label) > 1}


def _side(one: Fitted) -> str:
    return "edge" if isinstance(one.table, EdgeTable) else "node"


def _metadata(plan: Plan, fitted: Sequence[Fitted], files: Files, name: str, reverse: bool) -> dict[str, Any]:
    folders = Folders(plan)

    def entry(folder: str) -> dict[str, Any]:
        paths, counts = [path for path, _ in files[folder]], [int(rows) for _, rows in files[folder]]
        return {"format": {"name": "parquet", "delimiter": ""}, "data": paths, "row_counts": counts}

    edge_types = [one.type for one in plan.edge_types]
    if reverse:
        edge_types = [kind for one in plan.edge_types for kind in (one.type, one.reverse_type)]
    node_types = plan.graph_node_types
    fitted = [one for one in fitted if _side(one) == "edge" or one.table.type in node_types]
    data: dict[str, dict[str, Any]] = {kind: {} for kind in (*node_types, *edge_types)}
    for is_feature in (True, False):
        for one in fitted:
            table = one.table
            for output in (output for output in one.outputs if (output.role == "feature") == is_feature):
                data[table.type][output.name] = written = entry(folders.data[table.type, output.name])
                if reverse and isinstance(table, EdgeTable) and not is_feature:
                    data[table.reverse_type][output.name] = written
    edges = {kind: entry(folders.edges[kind]) for kind in edge_types}
    mappings = {kind: entry(folders.mappings[kind]) for kind in node_types}
    node_counts = {kind: sum(mapping["row_counts"]) for kind, mapping in mappings.items()}
    edge_counts = {kind: sum(structure["row_counts"]) for kind, structure in edges.items()}
    return {
        "edge_type": edge_types,
        "node_type": node_types,
        "graph_name": name,
        "node_data": {kind: data[kind] for kind in node_types if data[kind]},
        "edge_data": {kind: data[kind] for kind in edge_types if data[kind]},
        "edges": edges,
        "raw_id_mappings": mappings,
        "num_nodes_per_type": list(node_counts.values()),
        "num_edges_per_type": list(edge_counts.values()),
        "graph_info": {
            **_contents("n", [one for one in fitted if _side(one) == "node"]),
            **_contents("e", [one for one in fitted if _side(one) == "edge"]),
            **_task(fitted),
            "graph_type": "heterogeneous",
            "num_nodes": sum(node_counts.values()),
            "num_edges": sum(edge_counts.values()),
            "num_ntype": len(node_types),
            "num_rels": len(edge_types),
            "num_nodes_ntype": node_counts,
            "num_edges_etype": edge_counts,
            "label_properties": _label_properties(fitted),
        },
    }


def _contents(letter: str, fitted: Sequence[Fitted]) -> dict[str, Any]:
    sizes: dict[str, dict[str, int]] = {}
    masks: dict[str, list[str]] = {}
    labelled, columns = [], []
    for one in fitted:
        table = one.table
        if one.sizes:
            sizes.setdefault(table.type, {}).update(one.sizes)
        if table.labels and table.type not in masks:
            # GSProcessing names the reverse here even where there is none.
            labelled += [table.type, table.reverse_type] if isinstance(table, EdgeTable) else [table.type]
            columns += [table.labels[0].column] if table.labels[0].column else []
        for label in table.labels:
            masks.setdefault(table.type, []).extend(label.masks)
    return {
        f"{letter}feat_size": sizes,
        f"{letter}type_label": labelled,
        f"{letter}type_label_property": columns,
        f"{letter}type_to_label_masks": masks,
    }


def _task(fitted: Sequence[Fitted]) -> dict[str, Any]:
    """The format has room for one task, so the last label wins."""
    task: dict[str, Any] = {"task_type": "link_prediction"}
    for one in fitted:
        for label in one.table.labels:
            task["task_type"] = f"{_side(one)}_{_TASKS[label.task]}" if label.task in _TASKS else label.task
            if _side(one) == "node" or label.task == "classification":
                task["is_multilabel"] = label.separator is not None
                task["label_map"] = one.label_maps.get(label.column, {})
    return task


def _label_properties(fitted: Sequence[Fitted]) -> dict[str, Any]:
    merged: dict[str, dict[str, Any]] = {}
    for one in fitted:
        for column, found in one.label_properties.items():
            known = merged.setdefault(one.table.type, {})
            spanning = {
                key: pick(known[key], found[key])
                for key, pick in (("MIN_VALUE", min), ("MAX_VALUE", max))
                if key in known and key in found
            }
            known.update({"COLUMN_NAME": column, **found, **spanning})
    return merged


def _runtime_config(plan: Plan, fitted: Sequence[Fitted], output_prefix: str) -> dict[str, Any]:
    graph = copy.deepcopy(dict(plan.config))
    graph["nodes"] = graph.get("nodes") or []
    sizes = {(one.table.type, name): size for one in fitted for name, size in one.sizes.items()}
    saved = {(one.table.type, name): record for one in fitted for name, record in one.saved.items()}
    entries = [(node["type"], node) for node in graph["nodes"]] + [
        (edge_type_of(edge), edge) for edge in graph["edges"]
    ]
    for kind, entry in entries:
        if isinstance(files := entry["data"]["files"], list):
            entry["data"]["files"] = [path.removeprefix("./") for path in files]
        for feature in entry.get("features") or ():
            column = feature["column"]
            key = kind, feature.get("name") or (column if isinstance(column, str) else column[0])
            transformation = feature["transformation"] = feature.get("transformation") or {"name": "no-op"}
            feature.pop("precomputed_transformation", None)
            if key in sizes:
                feature["dim"] = [sizes[key]]
            if key in saved:
                feature["precomputed_transformation"] = saved[key]
            if transformation["name"] == "edge_dst_hard_negative" and "kwargs" in transformation:
                mappings = f"{output_prefix.rstrip('/')}/{RAW_IDS}/"
                mapping = {"edge_type": kind, "mapping_path": mappings, "format_name": "parquet"}
                transformation["kwargs"] = {
                    **(transformation.get("kwargs") or {}),
                    "hard_node_mapping_dict": mapping,
                }
    graph |= {"is_homogeneous": plan.homogeneous, "add_reverse_edges": plan.reverse_edges}
    return {"graph": graph, "version": "gsprocessing-runtime-v1.0"}
