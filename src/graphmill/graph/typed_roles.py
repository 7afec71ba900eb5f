"""What follows from the roles that a reader gave to a typed graph's columns.

Besides "labels" and "masks", a type may list its "features", its "classes" (the labels that are one class
for each row), its hard "negatives", and each label's own three masks.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from ..runtime.arrays import Array
from .columns import USUAL_MASKS
from .typed_columns import TypedColumns
from .typed_columns import names_role as names_role

MIXED = "mixed"  # in a plain graph: columns that mean one thing for some types, and another for the rest


def masks_role(label: str) -> str:
    return f"masks of {label}"


def types_with_classes(columns: TypedColumns, label: str) -> list[str]:
    return [kind for kind, roles in columns.roles.items() if label in roles.get("classes", ())]


def joined_roles(columns: TypedColumns) -> dict[str, list[str]]:
    """For the plain graph that has all the types' columns."""
    roles = {role: columns.named(role) for own in columns.roles.values() for role in own}
    holders = Counter(name for table in columns.tables.values() for name in table)
    mixed = [label for label in columns.named("classes") if holders[label] > 1]
    if "y" in columns.named("features") and holders["y"] < len(columns.tables):  # filled as a label is
        mixed.append("y")
    if mixed:
        roles[MIXED] = mixed
    return roles


def for_label(columns: TypedColumns, label: str) -> TypedColumns:
    """With the label's own masks under the usual names, and no other type's column of the label's name."""
    if not (owners := types_with_classes(columns, label)):
        return columns
    tables = {kind: dict(table) for kind, table in columns.tables.items()}
    for kind, table in tables.items():
        if kind not in owners:
            table.pop(label, None)
        elif len(own := columns.roles[kind].get(masks_role(label), ())) == len(USUAL_MASKS):
            table.update({usual: table[name] for usual, name in zip(USUAL_MASKS, own, strict=True)})
    return TypedColumns(columns.counts, tables, columns.roles)


def with_negatives_moved(columns: TypedColumns, kept: Mapping[str, Array]) -> TypedColumns:
    """Hard negatives are rows of the target type. `kept` has, by type, the old row of each new one."""
    tables = {relation: dict(table) for relation, table in columns.tables.items()}
    for relation, roles in columns.roles.items():
        for name in roles.get("negatives", ()):
            if (old := tables[relation][name]).dtype.kind == "i":
                tables[relation][name] = _moved(old, kept[relation[2]])
    return TypedColumns(columns.counts, tables, columns.roles, columns.rows)


def _moved(old: Array, kept: Array) -> Array:
    """One that is gone becomes padding, which stands last."""
    gone = int(kept.max(initial=-1)) + 1
    new_of_old = np.full(gone + 1, -1, old.dtype)
    new_of_old[kept] = np.arange(len(kept))
    new = new_of_old[np.where((old < 0) | (old > gone), gone, old)]
    return np.take_along_axis(new, np.argsort(new < 0, axis=1, kind="stable"), 1) if new.ndim == 2 else new
