"""Compares a build with what GraphStorm's GSProcessing 0.5.1 wrote for the same input.

What varies between two runs of the original is left out: file names and counts, the numbering of inferred
nodes, the order of edges, drawn masks, and the order of ties. Where it is wrong, the input decides.
"""

import csv
import json
import math
from collections import Counter, defaultdict

import pyarrow as pa
import pytest
from construct.built_graph import MASKS, Built, process

WITHOUT_MODEL = [
    "all_transforms/gsprocessing-config",
    "all_transforms/gconstruct-config",
    "all_transforms/homogeneous-config",
    "all_transforms/reapply",
    "small_heterogeneous_graph/gconstruct-no-labels-config",
]
WITH_TOKENIZER = [
    "small_heterogeneous_graph/gsprocessing-config",
    "small_heterogeneous_graph/gconstruct-config",
]
TWO_FILES = "small_heterogeneous_graph/layout-only-two-files"
_REFITTED = "user:buys:item"  # in `reapply`, the original ignores this type's saved transformation
OUR_OWN = {"bad_data.json", "build_record.json"}


class Reference:
    def __init__(self, data, case, scratch):
        name, _, self.case = case.partition("/")
        root = data / "graphstorm" / name
        self.expected = Built(root / "expected" / self.case)
        source = root / "input" / ("reapply" if self.case == "reapply" else "")
        self.source = scratch / name  # as the original's was called, since that names the graph
        self.source.symlink_to(source)
        self.arguments = self.expected.json("launch_arguments.json")
        self.config = self.arguments["config_filename"]
        self.runtime_config = self.config.replace(".json", "_with_transformations.json")

    def build(self, output, engine, files=None):
        given = {**self.arguments, "num_output_files": files or self.arguments["num_output_files"]}
        self.arguments = dict(given)
        for name in ("input_prefix", "output_prefix", "config_filename"):
            del given[name]
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.items() if value is not None]
        process(self.source, output, *flags, config=self.config, engine=engine)
        return Built(output)

    def check(self, built, values=True):
        built.check_layout()
        assert _outline(built.metadata) == _outline(self.expected.metadata)
        assert _outline(built.json("metadata.json")) == _outline(self.expected.json("metadata.json"))
        self._check_documents(built)
        for name in built.metadata["node_type"] + built.metadata["edge_type"]:
            self._check_columns(built, name)
            assert Counter(built.keys(name)) == Counter(self.expected.keys(name)), name
            if "-rev:" in name:
                src, relation, dst = name.split(":")
                forward = built.edges(f"{dst}:{relation.removesuffix('-rev')}:{src}")
                assert built.edges(name) == [pair[::-1] for pair in forward]
            elif values and (entry := self._entry(name)):
                self._check_values(built, name, entry)

    def _check_documents(self, built):
        names = {path.name for path in self.expected.folder.glob("*.json")}
        assert {path.name for path in built.folder.glob("[!.]*.json")} - OUR_OWN == names
        for name in names:
            text = (built.folder / name).read_text()
            assert text.strip() == json.dumps(json.loads(text), indent=4), name
        seconds = list(built.json("perf_counters.json").values())
        assert seconds and seconds == sorted(seconds, reverse=True)
        places = {"input_prefix": str(self.source), "output_prefix": str(built.folder)}
        assert list(built.json("launch_arguments.json").items()) == list((self.arguments | places).items())
        for name in ("metadata.json", "updated_row_counts_metadata.json"):
            _assert_close(built.json(name)["graph_info"], self.expected.json(name)["graph_info"], name)
        for name in ("precomputed_transformations.json", self.runtime_config):
            text = (self.expected.folder / name).read_text()
            wanted = json.loads(text.replace("<OUTPUT_PREFIX>", str(built.folder)))
            if self.case == "reapply" and name == self.runtime_config:
                wanted["graph"]["edges"][0]["features"][0]["precomputed_transformation"] = self._saved_qty()
            elif self.case == "reapply":
                wanted["edge_features"][_REFITTED]["qty"] = self._saved_qty()
            _assert_close(built.json(name), wanted, name)

    def _saved_qty(self):
        saved = json.loads((self.source / "precomputed_transformations.json").read_text())
        return saved["edge_features"][_REFITTED]["qty"]

    def _entry(self, name):
        graph = self.expected.json(self.runtime_config)["graph"]
        entries = {node["type"]: node for node in graph["nodes"]}
        for edge in graph["edges"]:
            entries[":".join(edge[part]["type"] for part in ("source", "relation", "dest"))] = edge
        return entries.get(name)

    def _check_columns(self, built, name):
        structure = "edges" if ":" in name else "raw_id_mappings"
        ours, theirs = (one.table(one.metadata[structure][name]) for one in (built, self.expected))
        assert (ours.column_names, ours.schema.types) == (theirs.column_names, theirs.schema.types), name
        for column, entry in built.entries(name).items():
            theirs = self.expected.table(self.expected.entries(name)[column])
            for part in built.parts(entry):
                assert part.column_names == theirs.column_names
                assert _type(part.schema.types[0]) == self._type_wanted(name, column, theirs), (name, column)
                if b"shape" in (theirs.schema.metadata or {}):
                    assert part.schema.metadata[b"shape"] == f"({part.num_rows},)".encode()

    def _type_wanted(self, name, column, theirs):
        """The original's, but where it ignores `out_dtype`, or lets missing labels or reuse change a type."""
        is_list, item = _type(theirs.schema.types[0])
        entry = self._entry(name) or {}
        for label in entry.get("labels", []):
            if label["column"] == column and label["type"] == "classification" and not is_list:
                return False, "int64"
        for feature in entry.get("features", []):
            kind, options = _transformation(feature)
            if feature.get("name", feature["column"]) == column:
                given = options.get("out_dtype", "float32" if kind == "categorical" else None)
                return is_list, {"float32": "float", "float64": "double"}.get(given, item)
        return is_list, item

    def _check_values(self, built, name, entry):
        ours, theirs = built.rows(name), self.expected.rows(name)
        if ":" not in name:
            assert [key for key, _ in ours] == [key for key, _ in theirs]  # one file: its row order
        self._correct(name, theirs)
        for rows, graph in ((ours, built), (theirs, self.expected)):
            for label in entry.get("labels", []):
                if not label.get("custom_split_filenames"):
                    _remove_drawn_masks(rows, label, flipped=name == "_N:_E:_N" and graph is built)
            for feature in entry.get("features", []):
                self._settle_ties(rows, feature, entry, graph)
            for _, row in rows:
                row.update({key: None for key, value in row.items() if value != value})
            rows.sort(key=lambda row: (row[0], repr(_rounded(row[1]))))
        _assert_close(ours, theirs, name, 1e-6)

    def _correct(self, name, theirs):
        """Puts right, from the input, the two columns that the original gets wrong."""
        if name != _REFITTED:
            return
        with (self.source / self._entry(name)["data"]["files"][0]).open() as file:
            edges = {(row["src"], row["dst"]): row for row in csv.DictReader(file)}
        assert len(edges) == len(theirs)
        for pair, row in theirs:
            if self.case == "reapply":
                (low,), (high,) = self._saved_qty()["normalizer_model"]["norm_reconstruction"].values()
                row["qty"] = (float(edges[pair]["qty"]) - low) / (high - low)
            else:
                row["label"] = self.expected.metadata["graph_info"]["label_map"].get(edges[pair]["label"])

    def _settle_ties(self, rows, feature, entry, graph):
        kind, options = _transformation(feature)
        name = feature.get("name", feature["column"])
        if kind == "edge_dst_hard_negative":
            ids = graph.ids(entry["dest"]["type"])
            for _, row in rows:
                row[name] = sorted(ids[one] if one >= 0 else "" for one in row[name])
        elif kind == "multi-categorical":
            vectors = [row for _, row in rows if row[name] is not None]
            positions = list(zip(*(row[name] for row in vectors), strict=True))
            positions.sort(key=lambda position: (-sum(position), position))
            totals = [sum(position) for position in zip(*(row[name] for row in vectors), strict=True)]
            for row, vector in zip(vectors, zip(*positions, strict=True), strict=True):
                row[name], row[f"{name} totals"] = list(vector), totals
        elif options.get("normalizer") == "rank-gauss":
            with (self.source / entry["data"]["files"][0]).open() as file:
                inputs = {row[entry["column"]]: row[feature["column"]] for row in csv.DictReader(file)}
            tied = defaultdict(list)
            for key, row in rows:
                tied[inputs[key] and float(inputs[key])].append(row)
            for group in tied.values():
                for row, value in zip(group, sorted(row[name] for row in group), strict=True):
                    row[name] = value


def _remove_drawn_masks(rows, label, flipped):
    """Leaves whether each row is in a split, and checks that the shares are within sampling error."""
    names = label.get("mask_field_names") or MASKS
    drawn = [[row.pop(name) for name in names] for _, row in rows]
    assert all(sorted(masks) in ([0, 0, 0], [0, 0, 1]) for masks in drawn)
    if flipped:
        assert not any(map(any, drawn[len(drawn) // 2 :]))
    for (_, row), masks in zip(rows, drawn, strict=True):
        row[f"{names[0]} or another"] = sum(masks)
    count = sum(map(sum, drawn))
    for position, split in enumerate(("train", "val", "test")):
        rate = (label.get("split_rate") or {"train": 0.8, "val": 0.1, "test": 0.1})[split]
        error = math.sqrt(count * rate * (1 - rate))
        assert abs(sum(masks[position] for masks in drawn) - count * rate) <= 4 * error + 1


def _transformation(feature):
    transformation = feature.get("transformation") or {"name": "no-op"}
    return transformation["name"], transformation.get("kwargs") or {}


def _type(arrow):
    return (True, str(arrow.value_type)) if pa.types.is_list(arrow) else (False, str(arrow))


def _outline(value):
    """The metadata in its order, with folders in place of files, and without `graph_info`'s content."""
    if not isinstance(value, dict):
        return value
    if "row_counts" in value:
        folders = {tuple(path.split("/")[:2]) for path in value["data"]}
        return list(value), value["format"], folders, sum(value["row_counts"])
    return [(key, None if key == "graph_info" else _outline(one)) for key, one in value.items()]


def _rounded(value):
    if isinstance(value, dict):
        return [_rounded(value[key]) for key in sorted(value)]
    if isinstance(value, list):
        return [_rounded(one) for one in value]
    return round(float(value), 3) if isinstance(value, int | float) else value


def _assert_close(ours, theirs, where, tolerance=1e-12):
    if isinstance(theirs, dict):
        assert sorted(ours) == sorted(theirs), where
        for key in theirs:
            _assert_close(ours[key], theirs[key], f"{where}.{key}", tolerance)
    elif isinstance(theirs, list | tuple):
        assert ours is not None and len(ours) == len(theirs), where
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            _assert_close(*pair, f"{where}[{index}]", tolerance)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=tolerance, abs=tolerance / 10), where
    else:
        assert ours == theirs, where
