"""GConstruct's config format, and its translation to the native one.

GSProcessing reads this format too, but has its own order of categories, class numbers and end buckets.
"""

import contextlib
import math
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from ...io.json_text import Location
from .. import plan
from .checking import Checker, Model, Name, Names, SomeNames
from .native import Dialect, MaskNames, Share, SplitFiles, TypeName, one_of
from .options import Dtype, Separator

# Each name's native transformation, the parameters that it fixes, and those that it takes.
_MEAN, _TEXT = {"imputer": "mean"}, ("bert_model", "max_seq_length", "infer_batch_size")
_RANGE = ("min_val", "max_val", "min_bound", "max_bound")
_TRANSFORMS: dict[str, tuple[str, dict[str, str], tuple[str, ...]]] = {
    "no-op": ("no-op", {}, ("separator", "truncate_dim", "time_unit", "out_dtype")),
    "max_min_norm": ("numerical", {"normalizer": "min-max", **_MEAN}, (*_RANGE, "out_dtype")),
    "standard": ("numerical", {"normalizer": "standard", **_MEAN}, ("sum", "out_dtype")),
    "rank_gauss": ("numerical", {"normalizer": "rank-gauss", **_MEAN}, ("epsilon", "uniquify", "out_dtype")),
    "bucket_numerical": (
        "bucket-numerical",
        _MEAN,
        ("bucket_cnt", "range", "slide_window_size", "out_dtype"),
    ),
    "to_categorical": ("categorical", {}, ("separator", "mapping", "max_categories", "out_dtype")),
    "tokenize_hf": ("huggingface", {"action": "tokenize_hf"}, _TEXT),
    "bert_hf": ("huggingface", {"action": "embedding_hf"}, (*_TEXT, "out_dtype")),
    "edge_dst_hard_negative": ("edge_dst_hard_negative", {}, ("separator",)),
}
_SPELLINGS = {
    "data": "format",
    "transformation": "transform",
    "hf_model": "bert_model",
    "categories": "mapping",
}
_SPELLINGS_WITHIN: dict[str | int, dict[str, str]] = {
    "features": {"column": "feature_col", "name": "feature_name"},
    "labels": {"column": "label_col", "type": "task_type", "split_rate": "split_pct"},
}
_EMPTY_ENTRY_IS_NONE = BeforeValidator(lambda value: None if value == [{}] else value)


def _at_most_all(shares: list[float]) -> list[float]:
    if math.fsum(shares) > 1 + 1e-9:
        raise ValueError(f"the three shares should add up to at most 1, not {math.fsum(shares):.10g}")
    return shares


def _not_tabular(name: Any) -> Any:
    if name == "tabular":
        raise ValueError(
            'graphmill lacks "tabular", which embeds rows with a tabular foundation model; '
            "compute the embeddings first, and give them as a no-op feature"
        )
    return name


class Format(Dialect):
    name: plan.Format


class Transform(Model):
    name: Annotated[str, one_of(_TRANSFORMS), BeforeValidator(_not_tabular)]


class Feature(Model):
    feature_col: SomeNames | None = None  # which only "tabular" may lack
    feature_name: Name | None = None
    transform: dict[str, Any] | None = None
    out_dtype: Dtype | None = None
    separator: Any = None
    truncate_dim: Any = None
    feature_dim: Any = None  # in a config that GConstruct wrote


class SomeSplitFiles(SplitFiles):
    train: Names = Field(default_factory=list)
    valid: Names = Field(default_factory=list)
    test: Names = Field(default_factory=list)


class Label(Model):
    task_type: plan.Task
    label_col: str | None = None
    split_pct: (
        Annotated[list[Share], Field(min_length=3, max_length=3), AfterValidator(_at_most_all)] | None
    ) = None
    custom_split_filenames: SomeSplitFiles | None = None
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
    node_id_col: Name | None = None


class Edge(Entry):
    relation: Annotated[list[TypeName], Field(min_length=3, max_length=3)]
    source_id_col: Name | None = None
    dest_id_col: Name | None = None


class Config(Model):
    version: Any = None
    nodes: list[Node]
    edges: list[Edge]
    is_homogeneous: Any = None
    add_reverse_edges: bool | None = None
    drop_bad_rows: StrictBool = False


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
    settings = config.model_dump(include={"add_reverse_edges", "drop_bad_rows"}, exclude_unset=True)
    return {"graph": {"nodes": nodes, "edges": edges, **settings}}


def _ends(edge: Edge) -> dict[str, Any]:
    source, relation, dest = edge.relation
    return {
        "source": {"column": edge.source_id_col, "type": source},
        "dest": {"column": edge.dest_id_col, "type": dest},
        "relation": {"type": relation},
    }


def _entry(entry: Entry, keys: dict[str, Any], at: Location, checker: Checker) -> dict[str, Any]:
    dialect = entry.format.model_dump(include=set(Dialect.model_fields), exclude_unset=True)
    if entry.format.name == "csv":
        dialect.setdefault("separator", ",")
    native = {"data": {"format": entry.format.name, "files": entry.files, **dialect}, **keys}
    labels, features = entry.labels or [], []
    label_names = {
        label.label_col for label in labels if label.label_col and label.task_type != "link_prediction"
    }
    for index, feature in enumerate(entry.features or ()):
        place = [*at, "features", index]
        if (feature.feature_name or "".join((feature.feature_col or [])[:1])) in label_names:
            checker.notice(place, "the label of this name takes its place, as in GConstruct")
        else:
            features.append(_feature(feature, place, checker))
    if features:
        native["features"] = features
    if labels:
        native["labels"] = [_label(label, checker) for label in labels]
    return native


def _feature(feature: Feature, at: Location, checker: Checker) -> dict[str, Any]:
    given = dict(feature.transform or {"name": "no-op"})
    transform = checker.parse(
        Transform, {"name": given.pop("name")} if "name" in given else given, [*at, "transform"]
    )
    if transform is None:
        return {}
    if not (columns := feature.feature_col):
        checker.error([*at, "feature_col"], "this key is required")
        return {}
    native: dict[str, Any] = {"column": columns if len(columns) > 1 else columns[0]}
    if feature.feature_name:
        native["name"] = feature.feature_name
    name, fixed, taken = _TRANSFORMS[transform.name]
    beside = feature.model_dump(include={"out_dtype", "separator", "truncate_dim"}, exclude_none=True)
    for place, keys in ((at, beside), ([*at, "transform"], given)):
        for key in keys.keys() - taken:
            if key == "out_dtype":
                checker.notice([*place, key], f"ignored: {transform.name} gives integers")
            else:
                checker.error([*place, key], f"{transform.name} takes only {', '.join(taken)}")
    kwargs = {**fixed, **{key: value for key, value in (given | beside).items() if key in taken}}
    kwargs = _in_native_words(transform.name, kwargs, [*at, "transform"], checker)
    if name == "categorical" and kwargs.get("separator") is not None:
        name = "multi-categorical"
    native["transformation"] = (
        {"name": name, "kwargs": kwargs} if feature.transform or kwargs else {"name": name}
    )
    return native


def _in_native_words(name: str, kwargs: dict[str, Any], at: Location, checker: Checker) -> dict[str, Any]:
    kwargs = {"hf_model" if key == "bert_model" else key: value for key, value in kwargs.items()}
    kwargs.pop("infer_batch_size", None)  # which changes no value
    if mapping := kwargs.pop("mapping", None):
        names = {str(at): name for name, at in mapping.items()} if isinstance(mapping, dict) else {}
        if names and names.keys() == set(map(str, range(len(mapping)))):
            kwargs["categories"] = [names[str(at)] for at in range(len(names))]
        else:
            checker.error([*at, "mapping"], "should give each category a position of its own, from 0")
    if name == "max_min_norm" and (kwargs.keys() & _RANGE or not checker.as_gs_processing):
        kwargs["clip"] = True
    if checker.as_gs_processing:
        return kwargs
    if isinstance(separator := kwargs.get("separator"), str) and len(separator) > 1:
        kwargs["separator"] = separator if set(separator) == {"|"} else re.escape(separator)
    if name == "to_categorical":
        kwargs |= {"order": "name", "trim": False} if separator is not None else {"order": "name"}
    if name == "bucket_numerical":
        kwargs["window_at_ends"] = True
        with contextlib.suppress(KeyError, TypeError):  # which the native check reports
            kwargs["range"] = sorted(kwargs["range"])
    return kwargs


def _label(label: Label, checker: Checker) -> dict[str, Any]:
    native: dict[str, Any] = {"column": label.label_col or "", "type": label.task_type}
    if label.split_pct:
        native["split_rate"] = dict(zip(("train", "val", "test"), label.split_pct, strict=True))
        if (unused := round(1 - math.fsum(label.split_pct), 12)) > 1e-9:
            native["split_rate"]["unused"] = unused
    if label.custom_split_filenames:
        native["custom_split_filenames"] = label.custom_split_filenames.model_dump(
            include=set(SplitFiles.model_fields)
        )
    if label.task_type != "link_prediction" and not checker.as_gs_processing:
        native["keep_numbers"] = True
    return native | label.model_dump(include={"separator", "mask_field_names"}, exclude_none=True)
