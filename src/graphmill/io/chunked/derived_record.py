"""A build record for a folder that has only GSProcessing's files, as far as those tell."""

import contextlib
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...graph.columns import USUAL_MASKS
from .document import Value
from .names import CONFIG_SUFFIX, LABEL_MAPS, LAUNCH_ARGUMENTS, METADATA, SAVED_STATISTICS

OTHER, USUAL_CAP = "GSP_CONSTANT_OTHER", 100  # GSProcessing pools the categories beyond that many
UNRECORDED = "unrecorded"
TOKEN_OUTPUTS = ("input_ids", "attention_mask", "token_type_ids")


def fitted_from(saved: Mapping[str, Any]) -> dict[str, Any] | None:
    """What an entry of precomputed_transformations.json says, unless that is too little to apply."""
    if saved["transformation_name"] == "DistCategoryTransformation":
        categories = list(saved["string_indexer_labels_arrays"][0])
        is_pooled = len(categories) >= USUAL_CAP and OTHER in categories
        return {"categories": categories} | ({"other": categories.index(OTHER)} if is_pooled else {})
    normalizer, kept = (saved["normalizer_model"][key] for key in ("norm_name", "norm_reconstruction"))
    if normalizer == "rank-gauss":
        return None
    fitted: dict[str, Any] = {"normalizer": normalizer}
    if saved["imputer_model"]["imputer_name"] != "none":
        fitted |= {"fill": [*saved["imputer_model"]["imputed_val_dict"].values()], "fill_as_stored": True}
    if normalizer == "min-max":
        fitted |= {"low": kept["originalMinValues"], "high": kept["originalMaxValues"]}
    elif normalizer == "standard":
        fitted["sums"] = [*kept["col_sums"].values()]
    return fitted


def config_file(folder: Path) -> Path | None:
    """Where `launch_arguments.json` says that the config was saved. The file may be missing."""
    if not (folder / LAUNCH_ARGUMENTS).is_file():
        return None
    name = Path(Value.load(folder / LAUNCH_ARGUMENTS)["config_filename"].text()).stem
    return folder / (name + CONFIG_SUFFIX)


def derived_record(folder: Path) -> dict[str, Any] | None:
    config = config_file(folder)
    if config is None or not config.is_file() or not (folder / METADATA).is_file():
        return None
    launch, files = Value.load(folder / LAUNCH_ARGUMENTS), _Files(folder, Value.load(config))
    types: dict[str, Any] = {name: {"features": {}, "labels": {}} for name in files.types()}
    for side, name, entry in files.entries():
        if name in types:
            types[name]["features"] |= files.features(side, name, entry)
            types[name]["labels"] |= files.labels(name, entry)
    prefix = launch["input_prefix"].otherwise(".").text()
    rebuild = {"config": f"{prefix}/{launch['config_filename'].text()}", "input_prefix": prefix}
    return {
        "reverse_edges": bool(launch["add_reverse_edges"].raw),
        "seed": None,
        "rebuild": {**rebuild, "output": str(folder), "options": {}},
        "types": types,
    }


class _Files:
    def __init__(self, folder: Path, config: Value) -> None:
        def optional(name: str) -> Value:
            return Value.load(folder / name) if (folder / name).is_file() else Value(folder / name, "$", {})

        self._graph, self._metadata = config["graph"].otherwise({}), Value.load(folder / METADATA)
        self._info = self._metadata["graph_info"].otherwise({})
        self._saved, self._label_maps = optional(SAVED_STATISTICS), optional(LABEL_MAPS)
        # The timings tell two builds of the same counts apart.
        identity = repr([self._metadata.raw, optional("perf_counters.json").raw])
        self._unrecorded = {UNRECORDED: hashlib.sha256(identity.encode()).hexdigest()[:16]}

    def types(self) -> list[str]:
        edges = (name for side, name, _ in self.entries() if side == "edge")
        return [*self._metadata["node_type"].texts(), *edges]

    def entries(self) -> Iterator[tuple[str, str, Value]]:
        is_renamed = self._metadata["edge_type"].raw == ["_N:_E:_N"]
        for entry in self._graph["nodes"].otherwise([]).items():
            yield "node", "_N" if is_renamed else entry["type"].text(), entry
        for entry in self._graph["edges"].otherwise([]).items():
            source, name, target = (entry[part]["type"].text() for part in ("source", "relation", "dest"))
            if column := entry["relation"]["column"].raw:
                name = f"{column}-{name}"
            yield "edge", "_N:_E:_N" if is_renamed else f"{source}:{name}:{target}", entry

    def features(self, side: str, kind: str, entry: Value) -> dict[str, Any]:
        found = {}
        for feature in entry["features"].otherwise([]).items():
            column = feature["column"]
            first = (column.items()[0] if isinstance(column.raw, list) and column.raw else column).text()
            name = feature["name"].text() if feature["name"].raw else first
            transformation = feature["transformation"].otherwise({})
            method = transformation["name"].otherwise("no-op").text()
            options = {key: one.raw for key, one in transformation["kwargs"].otherwise({}).members().items()}
            sizes = self._info[f"{side[0]}feat_size"].otherwise({})[kind].otherwise({})
            outputs = [name]
            if options.get("action") == "tokenize_hf":
                prefix = f"{name}_" if sizes[f"{name}_{TOKEN_OUTPUTS[0]}"].is_given else ""
                outputs = [prefix + one for one in TOKEN_OUTPUTS]
            saved = self._saved[f"{side}_features"].otherwise({})[kind].otherwise({})[name]
            width = sizes[outputs[0]].raw
            found[name] = {
                "columns": [first],
                "transformation": method,
                "options": options,
                "fitted": self._fitted(method, options, saved),
                "width": width if type(width) is int else 1,
                "outputs": outputs,
            }
        return found

    def _fitted(self, method: str, options: Mapping[str, Any], saved: Value) -> dict[str, Any]:
        if method in ("no-op", "edge_dst_hard_negative"):
            return {}
        if method == "huggingface":
            return dict(options)
        if method == "bucket-numerical" and options.get("imputer") in (None, "none"):
            shape = {key: options.get(key) for key in ("range", "bucket_cnt")}
            return {**shape, "slide_window_size": options.get("slide_window_size") or 0}
        with contextlib.suppress(LookupError, TypeError, AttributeError):  # the graph is whole without it
            return fitted_from(saved.raw) or self._unrecorded
        return self._unrecorded

    def labels(self, kind: str, entry: Value) -> dict[str, Any]:
        found = {}
        for label in entry["labels"].otherwise([]).items():
            task, masks = label["type"].text(), label["mask_field_names"].otherwise([]).texts()
            masks = masks or list(USUAL_MASKS)
            columns = [label["column"].text()] if task != "link_prediction" and label["column"].raw else []
            fitted: dict[str, Any] = {}
            if task == "classification" and columns:
                classes = self._classes(kind, columns[0], bool(label["separator"].raw))
                reading = {"null_words": True} if label["separator"].raw else {}
                fitted = self._unrecorded if classes is None else {**reading, "classes": classes}
            files = label["custom_split_filenames"].raw
            found[(columns or masks)[0]] = {
                "columns": columns,
                "task": task,
                "options": {"separator": label["separator"].raw},
                "fitted": fitted,
                "masks": masks,
                "split": {"files": files} if files else self._unrecorded,
            }
        return found

    def _classes(self, kind: str, column: str, is_multiple: bool) -> list[str] | None:
        """`label_map` does not say whose it is, and `label_properties` has one label of each type."""
        labels = (one for *_, entry in self.entries() for one in entry["labels"].otherwise([]).items())
        numbers = self._label_maps[kind].otherwise({})[column]
        if not numbers.raw and sum(label["type"].raw == "classification" for label in labels) == 1:
            numbers = self._info["label_map"]
        properties = self._info["label_properties"].otherwise({})[kind].otherwise({})
        with contextlib.suppress(InputError):
            if numbers.raw:
                names = {number.count(): name for name, number in numbers.members().items()}
                return [names[at] for at in sorted(names)] if max(names) + 1 == len(names) else None
            if properties["COLUMN_NAME"].raw == column and not is_multiple:
                counts = {name: one.count() for name, one in properties["VALUE_COUNTS"].members().items()}
                return sorted(counts.keys() - {"null"}, key=lambda name: (-counts[name], name))
        return None
