"""Which columns are labels, masks and hard negatives, as the build record says, or else older files."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...graph.columns import USUAL_MASKS
from ...graph.typed_columns import names_role
from ...graph.typed_roles import masks_role
from ...runtime.arrays import Array
from .build_record import BuildRecord, record_of
from .columns import MISSING
from .launch import config_entries, config_file
from .metadata import Metadata
from .names import Kind, forward_of, kind_name
from .schema import GraphInfo


@dataclass
class ColumnRoles:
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

    def add_feature(self, name: str, transformation: str) -> None:
        self.features.append(name)
        if transformation != "no-op":
            self.transformed.append(name)
        if transformation == "edge_dst_hard_negative":
            self.negatives.append(name)
        elif transformation == "multi-categorical":
            self.multi_hot.append(name)

    def add_label(self, name: str, task: str, masks: list[str], is_multiple: bool) -> None:
        self.masks += masks
        if name and task != "link_prediction":
            self.labels.append(name)
            self.masks_of[name] = masks
            if task == "classification" and not is_multiple:
                self.classes.append(name)

    def by_role(self, columns: Collection[str]) -> dict[str, list[str]]:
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


def _note_config(roles_by_type: dict[Kind, ColumnRoles], config: Path, kinds: Collection[Kind]) -> None:
    named = {kind_name(kind): roles_by_type[kind] for kind in kinds}
    for name, entry in config_entries(config, named):
        own = named.get(name, ColumnRoles())
        for label in entry.labels:
            own.add_label(label.column, label.type, label.mask_field_names, bool(label.separator))
        for feature in entry.features:
            own.add_feature(feature.name or feature.column, feature.transformation.name)


def _recorded(entry: BuildRecord) -> ColumnRoles:
    roles = ColumnRoles()
    for name, label in entry["labels"].items():
        roles.add_label(name, label["task"], label["masks"], bool(label["options"].get("separator")))
        if name in roles.classes and (classes := label["fitted"].get("classes")):
            roles.class_names[name] = classes
    for feature in entry["features"].values():
        for name in feature["outputs"]:
            roles.add_feature(name, feature["transformation"])
    return roles


def _note_graph_info(
    roles_by_type: dict[Kind, ColumnRoles], info: GraphInfo, kinds: Collection[Kind]
) -> None:
    for kind in kinds:
        own, name = roles_by_type[kind], kind_name(kind)
        masks = info.ntype_to_label_masks if isinstance(kind, str) else info.etype_to_label_masks
        own.masks += masks.get(name, [])
        label = info.label_properties.get(name)
        if label and label.COLUMN_NAME and not own.labels:  # it names only a type's last label
            own.labels.append(label.COLUMN_NAME)
            if label.VALUE_COUNTS is not None and label.MIN_VALUE is None and not info.is_multilabel:
                own.classes.append(label.COLUMN_NAME)


def find_roles(
    kinds: Collection[Kind], config: Path | None, info: GraphInfo | None, record: BuildRecord | None = None
) -> dict[Kind, ColumnRoles]:
    roles_by_type: dict[Kind, ColumnRoles] = defaultdict(ColumnRoles)
    if record:
        types = record["types"]
        roles_by_type |= {
            kind: _recorded(types[kind_name(kind)]) for kind in kinds if kind_name(kind) in types
        }
    elif config is not None and config.is_file():
        _note_config(roles_by_type, config, kinds)
    if not record and info is not None:
        _note_graph_info(roles_by_type, info, kinds)
    for kind in kinds:  # a reverse type shares the labels and masks of its forward type
        if (relation := forward_of(kind)) and roles_by_type[kind] == ColumnRoles():
            forward = roles_by_type[relation]
            roles_by_type[kind] = ColumnRoles(forward.labels, forward.classes, forward.masks)
    return {kind: roles_by_type[kind] for kind in kinds}


def roles_of(metadata: Metadata, record: BuildRecord | None = None) -> dict[Kind, ColumnRoles]:
    """`record` is the folder's, if that has been read already."""
    record = record or record_of(metadata.folder)
    return find_roles(metadata.features, config_file(metadata.folder), metadata.info, record)
