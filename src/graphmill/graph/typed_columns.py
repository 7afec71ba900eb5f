"""The columns of a typed graph: a table for each type, seen from outside as one padded table."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ..runtime.arrays import Array, frozen, index_dtype
from ..runtime.memory import require_memory
from .columns import read_only, rows_of
from .grouping import inverse_permutation, take
from .mapped import require_unchanged, unchanged
from .packed import PackedMatrix

Roles = Mapping[Any, Mapping[str, list[str]]]  # for a type, which of its columns are "labels" and "masks"


def names_role(label: str) -> str:
    """Under it, a type lists what the label's classes 0, 1, ... were called."""
    return f"classes of {label}"


def _as_rows(column: Array) -> Array:
    return column[:, None] if column.ndim == 1 else column


def _joined_form(parts: list[Array]) -> tuple[np.dtype[Any], tuple[int, ...]] | None:
    """The type and the row shape of one column that holds all these, if there is one."""
    shapes, kinds = {part.shape[1:] for part in parts}, {part.dtype.kind for part in parts}
    if len(kinds) > 1 and not kinds <= set("biuf"):
        return None
    if len(shapes) > 1 and ("O" in kinds or max(map(len, shapes)) > 1):
        return None
    widest = max(shapes, key=lambda shape: (len(shape), shape))
    return np.result_type(*(part.dtype for part in parts)), widest if len(shapes) == 1 else (
        max(widest[0], 1),
    )


class TypedColumns(Mapping[str, Array]):
    """`counts` has each type's number of rows, and `tables` its columns.

    The types' rows are numbered through, one type after another. `rows[i]` is the number of the graph's
    item i; None means that it is i.
    """

    def __init__(
        self,
        counts: Mapping[Any, int],
        tables: Mapping[Any, Mapping[str, Array]],
        roles: Roles,
        rows: Array | None = None,
    ) -> None:
        self.counts = dict(counts)
        self.tables = {
            key: {name: read_only(column) for name, column in tables.get(key, {}).items()} for key in counts
        }
        self.roles = {key: dict(roles[key]) for key in counts if roles.get(key)}
        self.rows = None if rows is None else frozen(rows)
        self.starts = np.cumsum([0, *self.counts.values()])
        self._spans = dict(zip(counts, map(slice, self.starts, self.starts[1:]), strict=True))
        self._joined: dict[str, Array] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return TypedColumns, (self.counts, self.tables, self.roles, self.rows)

    def _parts(self, name: str) -> dict[Any, Array]:
        return {key: unchanged(table)[name] for key, table in self.tables.items() if name in table}

    @cached_property
    def _forms(self) -> dict[str, Any]:
        names = dict.fromkeys(name for table in self.tables.values() for name in table)
        return {name: form for name in names if (form := _joined_form(list(self._parts(name).values())))}

    def __iter__(self) -> Iterator[str]:
        return iter(self._forms)

    def __len__(self) -> int:
        return len(self._forms)

    def __contains__(self, name: object) -> bool:
        return name in self._forms

    def __getitem__(self, name: str) -> Array:
        require_unchanged(self._joined.get(name))
        if name not in self._joined:
            column = self._padded(name, *self._forms[name])
            self._joined[name] = read_only(column if self.rows is None else rows_of(column, self.rows))
        return self._joined[name]

    def joined(self) -> dict[str, Array]:
        """Every column across the types. Unlike things under one name each become `type:name`."""
        tables = {
            key: {
                name if name in self else f"{key if isinstance(key, str) else ':'.join(key)}:{name}": column
                for name, column in table.items()
            }
            for key, table in self.tables.items()
        }
        is_renamed = any(name not in self for table in self.tables.values() for name in table)
        return dict(TypedColumns(self.counts, tables, self.roles, self.rows) if is_renamed else self)

    def features(self) -> list[str]:
        """The columns of numbers that are neither labels nor masks."""
        others = {"y", *self.named("labels"), *self.named("masks")}
        return [
            name
            for name, (dtype, shape) in self._forms.items()
            if dtype.kind in "biuf" and len(shape) < 2 and name not in others and not name.endswith("_mask")
        ]

    def named(self, role: str) -> list[str]:
        return list(dict.fromkeys(name for roles in self.roles.values() for name in roles.get(role, ())))

    def _padded(self, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
        parts, size = self._parts(name), int(self.starts[-1])
        if whole := [part for part in parts.values() if part.shape == (size, *shape)]:
            return whole[0]
        if any(isinstance(part, PackedMatrix) for part in parts.values()):
            return self._packed(parts)
        filler: Any = {"O": None, "M": "NaT", "m": "NaT"}.get(dtype.kind, 0)
        if name in ("y", *self.named("labels")) and shape in ((), (1,)) and dtype.kind in "biuf":
            dtype, filler = (dtype, np.nan) if dtype.kind == "f" else (np.dtype(np.int64), -1)
        require_memory(size * dtype.itemsize * int(np.prod(shape)), f"the column {name!r}, across all types,")
        column = np.full((size, *shape), filler, dtype)
        for key, part in parts.items():
            if part.shape[1:] == shape:
                column[self._spans[key]] = part
            else:
                column[self._spans[key], : _as_rows(part).shape[1]] = _as_rows(part)
        return column

    def _packed(self, parts: dict[Any, Any]) -> Any:
        from .packed_parts import Mixed, unchanged

        own = [parts.get(key, np.empty((count, 0))) for key, count in self.counts.items()]
        members = [part if isinstance(part, PackedMatrix) else unchanged(_as_rows(part)) for part in own]
        return Mixed.of(members, np.repeat(np.arange(len(own)), np.diff(self.starts)))

    def changed(self, names: Collection[str], change: Callable[[str, Array, slice], Any]) -> "TypedColumns":
        """With `change(name, column, the type's span)` in place of each type's columns of these names."""
        tables = {
            key: {
                name: change(name, one, self._spans[key]) if name in names else one
                for name, one in table.items()
            }
            for key, table in self.tables.items()
        }
        return TypedColumns(self.counts, tables, self.roles, self.rows)

    def _share(self, key: Any, column: Array) -> Array:
        items = self.items_of(key)
        is_packed = isinstance(column, PackedMatrix)
        return rows_of(column, np.arange(len(column))[items]) if is_packed else column[items]

    @cached_property
    def _items(self) -> Array | None:
        return None if self.rows is None else frozen(inverse_permutation(self.rows))

    def items_of(self, key: Any) -> Any:
        """Where the type's rows stand among the graph's items: a slice, or indices."""
        return self._spans[key] if self._items is None else self._items[self._spans[key]]

    def __or__(self, added: Mapping[str, Array]) -> "TypedColumns":
        """With columns that have a row for each of the graph's items."""
        tables = {
            key: table | {name: self._share(key, column) for name, column in added.items()}
            for key, table in self.tables.items()
        }
        stale = set(map(names_role, added))
        roles = {
            key: {role: names for role, names in own.items() if role not in stale}
            for key, own in self.roles.items()
        }
        result = TypedColumns(self.counts, tables, roles, self.rows)
        result._joined = {name: read_only(column) for name, column in added.items()}
        return result

    def emptied(self) -> "TypedColumns":
        return TypedColumns(self.counts, {}, {}, self.rows)

    def of_vertices(self, positions: Array) -> "TypedColumns":
        """`positions` go type by type, in any order within each."""
        ends = np.searchsorted(
            np.searchsorted(self.starts, positions, "right"), range(1, len(self.starts) + 1)
        )
        own = {
            key: positions[ends[number] : ends[number + 1]] - self.starts[number]
            for number, key in enumerate(self.counts)
        }
        tables = {
            key: {name: rows_of(one, own[key]) for name, one in self.tables[key].items()} for key in own
        }
        return TypedColumns({key: len(rows) for key, rows in own.items()}, tables, self.roles)

    def of_edges(self, rows: Array) -> "TypedColumns":
        """`rows` are some of `self.rows`, in the new graph's order. Each type keeps its own order."""
        is_kept = np.zeros(self.starts[-1], np.bool_)
        is_kept[rows] = True
        kept = self.of_vertices(np.flatnonzero(is_kept))
        new_of_old = np.cumsum(is_kept, dtype=index_dtype(len(rows))) - 1
        return TypedColumns(kept.counts, kept.tables, self.roles, take(new_of_old, rows))
