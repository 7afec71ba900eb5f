"""A build record for a folder that has only GSProcessing's files, as far as those tell."""

import contextlib
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from ...graph.columns import USUAL_MASKS
from .document import Document, Place, load, read_json
from .launch import Arguments, Edge, Feature, Label, config_entries, config_file
from .names import LABEL_MAPS, LAUNCH_ARGUMENTS, METADATA, OTHER, SAVED_STATISTICS, TOKEN_OUTPUTS, USUAL_CAP
from .schema import GraphInfo, LabelProperties, MetadataDocument

UNRECORDED = "unrecorded"
_ByType = dict[str, dict[str, Any]]


class _Statistics(Document):
    node_features: _ByType = Field(default_factory=dict)
    edge_features: _ByType = Field(default_factory=dict)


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


def derived_record(folder: Path) -> dict[str, Any] | None:
    config = config_file(folder)
    if config is None or not config.is_file() or not (folder / METADATA).is_file():
        return None
    launch = load(Arguments, folder / LAUNCH_ARGUMENTS)
    rebuild = {
        "config": f"{launch.input_prefix}/{launch.config_filename}",
        "input_prefix": launch.input_prefix,
    }
    return {
        "reverse_edges": bool(launch.add_reverse_edges),
        "seed": None,
        "rebuild": {**rebuild, "output": str(folder), "options": {}},
        "types": _Files(folder, config).types(),
    }


class _Files:
    def __init__(self, folder: Path, config: Path) -> None:
        def optional(kind: Any, name: str) -> Any:
            return Place(folder / name).checked(
                kind, read_json(folder / name) if (folder / name).is_file() else {}
            )

        written = read_json(folder / METADATA)
        metadata = Place(folder / METADATA).checked(MetadataDocument, written)
        self._node_types, self._info = metadata.node_type, metadata.graph_info or GraphInfo()
        self._entries = list(config_entries(config, {*metadata.node_type, *metadata.edge_type}))
        self._saved, self._label_maps = optional(_Statistics, SAVED_STATISTICS), optional(_ByType, LABEL_MAPS)
        # The timings tell two builds of the same counts apart.
        identity = repr([written, optional(Any, "perf_counters.json")])
        self._unrecorded = {UNRECORDED: hashlib.sha256(identity.encode()).hexdigest()[:16]}

    def types(self) -> dict[str, Any]:
        names = [*self._node_types, *(kind for kind, entry in self._entries if isinstance(entry, Edge))]
        types: dict[str, Any] = {name: {"features": {}, "labels": {}} for name in names}
        for kind, entry in self._entries:
            if kind in types:
                types[kind]["features"].update(self._feature(kind, one) for one in entry.features)
                types[kind]["labels"].update(self._label(kind, one) for one in entry.labels)
        return types

    def _feature(self, kind: str, feature: Feature) -> tuple[str, dict[str, Any]]:
        name, method, options = (
            feature.name or feature.column,
            feature.transformation.name,
            feature.transformation.kwargs,
        )
        if kind in self._node_types:
            sizes, saved = self._info.nfeat_size.get(kind, {}), self._saved.node_features.get(kind, {})
        else:
            sizes, saved = self._info.efeat_size.get(kind, {}), self._saved.edge_features.get(kind, {})
        outputs = [name]
        if options.get("action") == "tokenize_hf":
            prefix = f"{name}_" if f"{name}_{TOKEN_OUTPUTS[0]}" in sizes else ""
            outputs = [prefix + one for one in TOKEN_OUTPUTS]
        width = sizes.get(outputs[0])
        return name, {
            "columns": [feature.column],
            "transformation": method,
            "options": options,
            "fitted": self._fitted(method, options, saved.get(name)),
            "width": width if type(width) is int else 1,
            "outputs": outputs,
        }

    def _fitted(self, method: str, options: Mapping[str, Any], saved: Any) -> dict[str, Any]:
        if method in ("no-op", "edge_dst_hard_negative"):
            return {}
        if method == "huggingface":
            return dict(options)
        if method == "bucket-numerical" and options.get("imputer") in (None, "none"):
            shape = {key: options.get(key) for key in ("range", "bucket_cnt")}
            return {**shape, "slide_window_size": options.get("slide_window_size") or 0}
        with contextlib.suppress(LookupError, TypeError, AttributeError):  # the graph is whole without it
            return fitted_from(saved) or self._unrecorded
        return self._unrecorded

    def _label(self, kind: str, label: Label) -> tuple[str, dict[str, Any]]:
        masks, files = label.mask_field_names or list(USUAL_MASKS), label.custom_split_filenames
        columns = [label.column] if label.column and label.type != "link_prediction" else []
        fitted: dict[str, Any] = {}
        if label.type == "classification" and columns:
            classes = self._classes(kind, label)
            reading = {"null_words": True} if label.separator else {}
            fitted = self._unrecorded if classes is None else {**reading, "classes": classes}
        return (columns or masks)[0], {
            "columns": columns,
            "task": label.type,
            "options": {"separator": label.separator},
            "fitted": fitted,
            "masks": masks,
            "split": {"files": files} if files else self._unrecorded,
        }

    def _classes(self, kind: str, label: Label) -> list[str] | None:
        """`label_map` does not say whose it is, and `label_properties` has one label of each type."""
        tasks = [one.type for _, entry in self._entries for one in entry.labels]
        numbers = self._label_maps.get(kind, {}).get(label.column)
        if not numbers and tasks.count("classification") == 1:
            numbers = self._info.label_map
        properties = self._info.label_properties.get(kind) or LabelProperties()
        if numbers and _are_counts(numbers):
            names = {number: name for name, number in numbers.items()}
            return [names[at] for at in sorted(names)] if max(names) + 1 == len(names) else None
        is_its_own = label.column == properties.COLUMN_NAME and not label.separator
        if is_its_own and not numbers and _are_counts(counts := properties.VALUE_COUNTS):
            return sorted(counts.keys() - {"null"}, key=lambda name: (-counts[name], name))
        return None


def _are_counts(by_name: Any) -> bool:
    return isinstance(by_name, dict) and all(type(one) is int and one >= 0 for one in by_name.values())
