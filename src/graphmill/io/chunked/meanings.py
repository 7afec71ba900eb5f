"""Which columns are labels, masks and hard negatives, as the build record says, or else older files."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...graph.columns import USUAL_MASKS
from ...graph.typed_columns import names_role
from ...graph.typed_roles import masks_role
from ...runtime.arrays import Array
from .build_record import Record, record_of
from .columns import MISSING
from .derived_record import config_file
from .document import Value
from .metadata import Kind, Metadata, kind_name


@dataclass
class Meaning:
    """Column names of one type."""

    labels: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)  # the labels that are one class for each row
    masks: list[str] = field(default_factory=list)
    masks_of: dict[str, list[str]] = field(default_factory=dict)  # by label
    features: list[str] = field(default_factory=list)
    negatives: list[str] = field(default_factory=list)
    multi_hot: list[str] = field(default_factory=list)  # features only
    transformed: list[str] = field(default_factory=list)  # features that no longer have the user's values
    class_names: dict[str, list[str]] = field(default_factory=dict)  # by label

    def is_index(self, name: str) -> bool:
        return name in self.classes or name in self.negatives

    def add_feature(self, name: str, transformation: str | None) -> None:
        self.features.append(name)
        if transformation not in (None, "no-op"):
            self.transformed.append(name)
        if transformation == "edge_dst_hard_negative":
            self.negatives.append(name)
        elif transformation == "multi-categorical":
            self.multi_hot.append(name)

    def add_label(self, name: str | None, task: str | None, masks: list[str], is_multiple: bool) -> None:
        self.masks += masks
        if name and task != "link_prediction":
            self.labels.append(name)
            self.masks_of[name] = masks
            if task == "classification" and not is_multiple:
                self.classes.append(name)

    def roles(self, columns: Collection[str]) -> dict[str, list[str]]:
        named = {
            "labels": self.labels,
            "classes": self.classes,
            "masks": [*self.masks, *USUAL_MASKS],
            "features": self.features,
            "negatives": self.negatives,
            **{masks_role(label): masks for label, masks in self.masks_of.items()},
        }
        present = {
            role: [one for one in dict.fromkeys(names) if one in columns] for role, names in named.items()
        }
        return present | {names_role(label): names for label, names in self.class_names.items()}

    def typed(self, name: str, values: Array) -> Array:
        """As a graph holds them: masks as booleans, and classes as integers with -1 for none."""
        if name in self.multi_hot:  # a null row has no category, and no model could take NaN
            return np.nan_to_num(values, copy=not values.flags.writeable)
        if name in (*self.masks, *USUAL_MASKS) and ((values == 0) | (values == 1)).all():
            return values.astype(np.bool_)
        if name in self.classes and values.dtype.kind == "f":
            classes = np.where(np.isnan(values), MISSING, values)
            if ((classes == np.floor(classes)) & (abs(classes) < 2**31)).all():
                return classes.astype(np.int64)
        return values


def _entries(config: Value, kinds: Collection[Kind]) -> Iterator[tuple[Kind, Value]]:
    graph = config["graph"].otherwise({})
    is_renamed = set(kinds) == {"_N", ("_N", "_E", "_N")}  # a homogeneous graph
    for entry in graph["nodes"].otherwise([]).items():
        yield "_N" if is_renamed else entry["type"].text(), entry
    for entry in graph["edges"].otherwise([]).items():
        source, name, target = (entry[part]["type"].text() for part in ("source", "relation", "dest"))
        if (source, name, target) not in kinds and (column := entry["relation"]["column"].raw):
            name = f"{column}-{name}"
        yield ("_N", "_E", "_N") if is_renamed else (source, name, target), entry


def _note_config(meanings: dict[Kind, Meaning], config: Value, kinds: Collection[Kind]) -> None:
    for kind, entry in _entries(config, kinds):
        for label in entry["labels"].otherwise([]).items():
            column, masks = (
                label["column"].otherwise("").text(),
                label["mask_field_names"].otherwise([]).texts(),
            )
            meanings[kind].add_label(column, label["type"].raw, masks, bool(label["separator"].raw))
        for feature in entry["features"].otherwise([]).items():
            name = feature["name"] if feature["name"].raw else feature["column"]
            name = name.items(1, "a name")[0] if type(name.raw) is list else name
            meanings[kind].add_feature(name.text(), feature["transformation"].otherwise({})["name"].raw)


def _recorded(entry: Record) -> Meaning:
    meaning = Meaning()
    for name, label in entry["labels"].items():
        meaning.add_label(name, label["task"], label["masks"], bool(label["options"].get("separator")))
        if name in meaning.classes and (classes := label["fitted"].get("classes")):
            meaning.class_names[name] = classes
    for feature in entry["features"].values():
        for name in feature["outputs"]:
            meaning.add_feature(name, feature["transformation"])
    return meaning


def _note_graph_info(meanings: dict[Kind, Meaning], info: Value, kinds: Collection[Kind]) -> None:
    for kind in kinds:
        meaning, name = meanings[kind], kind_name(kind)
        masks = info["ntype_to_label_masks" if isinstance(kind, str) else "etype_to_label_masks"]
        meaning.masks += masks.otherwise({})[name].otherwise([]).texts()
        properties = info["label_properties"].otherwise({})[name].otherwise({})
        if properties["COLUMN_NAME"].raw and not meaning.labels:  # it names only a type's last label
            meaning.labels.append(properties["COLUMN_NAME"].text())
            is_plain = properties["VALUE_COUNTS"].is_given and not properties["MIN_VALUE"].is_given
            meaning.classes += meaning.labels * (is_plain and not info["is_multilabel"].raw)


def find_meanings(
    kinds: Collection[Kind], config: Path | None, info: Value | None, record: Record | None = None
) -> dict[Kind, Meaning]:
    meanings: dict[Kind, Meaning] = defaultdict(Meaning)
    if record:
        types = record["types"]
        meanings |= {kind: _recorded(types[kind_name(kind)]) for kind in kinds if kind_name(kind) in types}
    elif config is not None and config.is_file():
        _note_config(meanings, Value.load(config), kinds)
    if not record and info is not None and info.is_given:
        _note_graph_info(meanings, info, kinds)
    for kind in kinds:  # a reverse type shares the labels and masks of its forward type
        if not isinstance(kind, str) and kind[1].endswith("-rev") and meanings[kind] == Meaning():
            forward = meanings[kind[2], kind[1].removesuffix("-rev"), kind[0]]
            meanings[kind] = Meaning(forward.labels, forward.classes, forward.masks)
    return {kind: meanings[kind] for kind in kinds}


def meanings_of(metadata: Metadata, record: Record | None = None) -> dict[Kind, Meaning]:
    """`record` is the folder's, if that has been read already."""
    folder, info = metadata.folder, metadata.document["graph_info"]
    return find_meanings(metadata.features, config_file(folder), info, record or record_of(folder))
