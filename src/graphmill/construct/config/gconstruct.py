"""GConstruct's config format, and its translation to the native one."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from ...io.json_text import Location
from .. import plan
from .checking import Checker, Model, Name, SomeNames
from .native import Dialect, MaskNames, Share, SplitFiles, TypeName, check_rates, one_of
from .options import Dtype, Separator

# Each name's native transformation, the parameters that it fixes, and those that it takes.
_MEAN, _TEXT = {"imputer": "mean"}, ("bert_model", "max_seq_length")
_TRANSFORMS: dict[str, tuple[str, dict[str, str], tuple[str, ...]]] = {
    "no-op": ("no-op", {}, ("separator", "truncate_dim", "out_dtype")),
    "max_min_norm": ("numerical", {"normalizer": "min-max", **_MEAN}, ("out_dtype",)),
    "standard": ("numerical", {"normalizer": "standard", **_MEAN}, ("out_dtype",)),
    "rank_gauss": ("numerical", {"normalizer": "rank-gauss", **_MEAN}, ("epsilon", "out_dtype")),
    "bucket_numerical": ("bucket-numerical", _MEAN, ("bucket_cnt", "range", "slide_window_size")),
    "to_categorical": ("categorical", {}, ("separator",)),
    "tokenize_hf": ("huggingface", {"action": "tokenize_hf"}, _TEXT),
    "bert_hf": ("huggingface", {"action": "embedding_hf"}, _TEXT),
    "edge_dst_hard_negative": ("edge_dst_hard_negative", {}, ("separator",)),
}
_SPELLINGS = {"data": "format", "transformation": "transform", "hf_model": "bert_model"}
_SPELLINGS_WITHIN: dict[str | int, dict[str, str]] = {
    "features": {"column": "feature_col", "name": "feature_name"},
    "labels": {"column": "label_col", "type": "task_type", "split_rate": "split_pct"},
}
_EMPTY_ENTRY_IS_NONE = BeforeValidator(lambda value: None if value == [{}] else value)


class Format(Dialect):
    name: plan.Format


class Transform(Model):
    name: Annotated[str, one_of(_TRANSFORMS)]


class Feature(Model):
    feature_col: SomeNames
    feature_name: Name | None = None
    transform: dict[str, Any] | None = None
    out_dtype: Dtype | None = None


class Label(Model):
    task_type: plan.Task
    label_col: str | None = None
    split_pct: (
        Annotated[list[Share], Field(min_length=3, max_length=3), AfterValidator(check_rates)] | None
    ) = None
    custom_split_filenames: SplitFiles | None = None
    separator: Separator | None = None
    mask_field_names: MaskNames | None = None
    label_stats_type: Any = None  # GConstruct only prints these


class Entry(Model):
    format: Format
    files: SomeNames
    features: Annotated[list[Feature] | None, _EMPTY_ENTRY_IS_NONE] = None
    labels: Annotated[list[Label] | None, _EMPTY_ENTRY_IS_NONE] = None


class Node(Entry):
    node_type: TypeName
    node_id_col: Name


class Edge(Entry):
    relation: Annotated[list[TypeName], Field(min_length=3, max_length=3)]
    source_id_col: Name
    dest_id_col: Name


class Config(Model):
    version: Any = None
    nodes: list[Node]
    edges: list[Edge]
    is_homogeneous: Any = None


def spelling(location: Location) -> Location:
    """Where a place in the translated config is in the file."""
    parts = [part for part in location if part not in ("graph", "kwargs")]
    if len(parts) > 4 and isinstance(parts[4], str):
        parts[4] = _SPELLINGS_WITHIN.get(parts[2], {}).get(parts[4], parts[4])
    if parts[2:] == ["data", "files"]:
        del parts[2]
    return [_SPELLINGS.get(part, part) if isinstance(part, str) else part for part in parts]


def to_native(document: Any, checker: Checker) -> dict[str, Any]:
    config = checker.require(Config, document)
    nodes = [
        _entry(node, {"type": node.node_type, "column": node.node_id_col}, ("nodes", index), checker)
        for index, node in enumerate(config.nodes)
    ]
    edges = [_entry(edge, _ends(edge), ("edges", index), checker) for index, edge in enumerate(config.edges)]
    checker.stop_on_errors()
    return {"graph": {"nodes": nodes, "edges": edges}}


def _ends(edge: Edge) -> dict[str, Any]:
    source, relation, dest = edge.relation
    return {
        "source": {"column": edge.source_id_col, "type": source},
        "dest": {"column": edge.dest_id_col, "type": dest},
        "relation": {"type": relation},
    }


def _entry(entry: Entry, keys: dict[str, Any], at: Location, checker: Checker) -> dict[str, Any]:
    dialect = entry.format.model_dump(include=set(Dialect.model_fields), exclude_unset=True)
    native = {"data": {"format": entry.format.name, "files": entry.files, **dialect}, **keys}
    if entry.features:
        native["features"] = [
            _feature(feature, [*at, "features", index], checker)
            for index, feature in enumerate(entry.features)
        ]
    if entry.labels:
        native["labels"] = [_label(label) for label in entry.labels]
    return native


def _feature(feature: Feature, at: Location, checker: Checker) -> dict[str, Any]:
    columns = feature.feature_col
    native: dict[str, Any] = {"column": columns if len(columns) > 1 else columns[0]}
    if feature.feature_name:
        native["name"] = feature.feature_name
    given = dict(feature.transform or {"name": "no-op"})
    transform = checker.parse(
        Transform, {"name": given.pop("name")} if "name" in given else given, [*at, "transform"]
    )
    if transform is None:
        return native
    name, fixed, taken = _TRANSFORMS[transform.name]
    kwargs: dict[str, Any] = dict(fixed)
    if feature.out_dtype and "out_dtype" in taken:
        kwargs["out_dtype"] = feature.out_dtype
    elif feature.out_dtype == "float64":
        checker.notice([*at, "out_dtype"], f"ignored: {transform.name} has a fixed type")
    for key, value in given.items():
        if key == "out_dtype" and value == "float16":
            checker.notice([*at, "transform", key], "ignored: only float32 and float64 are written")
        elif key in taken:
            kwargs["hf_model" if key == "bert_model" else key] = value
        elif key != "infer_batch_size":  # which changes no value
            checker.doubt([*at, "transform", key], f"{transform.name} takes only {', '.join(taken)}")
    if name == "categorical" and kwargs.get("separator") is not None:
        name = "multi-categorical"
    native["transformation"] = (
        {"name": name, "kwargs": kwargs} if feature.transform or kwargs else {"name": name}
    )
    return native


def _label(label: Label) -> dict[str, Any]:
    native: dict[str, Any] = {"column": label.label_col or "", "type": label.task_type}
    if label.split_pct:
        native["split_rate"] = dict(zip(("train", "val", "test"), label.split_pct, strict=True))
    if label.custom_split_filenames:
        native["custom_split_filenames"] = label.custom_split_filenames.model_dump(
            include=set(SplitFiles.model_fields)
        )
    return native | label.model_dump(include={"separator", "mask_field_names"}, exclude_none=True)
