"""The ids of a typed graph: each type's own, one type after another.

Results such as parents and components name vertices by id, so ids must not recur. Where there are
several types, a vertex's id in the whole graph is therefore the text `type:id`.
"""

from collections.abc import Mapping
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array, frozen, index_dtype
from ..runtime.checks import one_of
from .ids import IdColumn, Ids, as_text, id_column


def kinds_of(counts: Array) -> Array:
    """Each type's number, once for each of its members."""
    return np.repeat(np.arange(len(counts), dtype=np.int16 if len(counts) < 2**15 else np.int32), counts)


def _joined_text(columns: list[IdColumn]) -> IdColumn:
    import pyarrow as pa

    return pa.concat_arrays([pa.array([], pa.large_string()), *map(as_text, columns)])


class TypedIds(Ids):
    def __init__(self, by_type: Mapping[str, Ids]) -> None:
        for name in by_type:
            if not isinstance(name, str) or not name or ":" in name:
                raise InputError(f"a vertex type's name must be text with no colon in it, not {name!r}")
            if len(by_type) > 1 and any("\ud800" <= letter <= "\udfff" for letter in name):
                raise InputError(f"the vertex type {name!r} is not valid Unicode, so it cannot begin an id")
        self.by_type = dict(by_type)
        self.starts = np.cumsum([0, *map(len, by_type.values())])
        self._only = next(iter(by_type.values())) if len(by_type) == 1 else None
        self.is_text = self._only is None or self._only.is_text

    def __reduce__(self) -> tuple[Any, ...]:
        return TypedIds, (self.by_type,)

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def column(self) -> IdColumn:
        if self._only is not None:
            return self._only.column
        import pyarrow as pa
        import pyarrow.compute as pc

        colon = pa.scalar(":", pa.large_string())
        return _joined_text(
            [
                pc.binary_join_element_wise(pa.scalar(name, colon.type), as_text(ids.column), colon)
                for name, ids in self.by_type.items()
            ]
        )

    @cached_property
    def own_column(self) -> IdColumn:
        """Each vertex's id within its type. Integers beside text, or of unlike signs, become text."""
        columns = [ids.column for ids in self.by_type.values() if len(ids)]
        types = {str(getattr(column, "dtype", "text")) for column in columns}
        return np.concatenate(columns) if len(types) == 1 and "text" not in types else _joined_text(columns)

    @cached_property
    def kinds(self) -> Array:
        return frozen(kinds_of(np.diff(self.starts)))

    def span(self, name: str) -> slice:
        number = list(self.by_type).index(one_of("vertex type", name, self.by_type))
        return slice(int(self.starts[number]), int(self.starts[number + 1]))

    def keys(self, positions: Array | None = None) -> tuple[Any, IdColumn]:
        """The types' names and the vertices' own ids, as two columns of a table."""
        import pyarrow as pa

        kinds, own = self.kinds, self.own_column
        if positions is not None:
            kinds, own = kinds[positions], own.take(positions)
        return pa.array(list(self.by_type), pa.large_string()).take(kinds), own

    def position(self, value: Any, what: str) -> int:
        return int(self.positions([value], what)[0])

    def positions(self, values: Any, what: str) -> Array:
        """Of ids of the whole graph, `(type, id)` pairs, `{type: ids}`, or ids that only one type has."""
        dtype = index_dtype(len(self))
        if isinstance(values, Mapping):
            found = [self._within(name, ids, what) for name, ids in values.items()]
            return np.concatenate([np.empty(0, dtype), *found], dtype=dtype)
        if hasattr(values, "__iter__") and not (
            isinstance(values, str | bytes) or hasattr(values, "__array__")
        ):
            values = list(values)
            if any(isinstance(one, tuple) for one in values):
                return self._of_pairs(values, what).astype(dtype)
        column = id_column(values, what)
        positions = self.find(column)
        if len(unknown := np.flatnonzero(positions < 0)):
            positions[unknown] = self._of_bare_ids(column.take(unknown), what)
        return positions

    def _within(self, name: str, ids: Any, what: str) -> Array:
        start = self.span(name).start
        return self.by_type[name].positions(ids, f"{what} of type {name!r}").astype(np.int64) + start

    def _of_pairs(self, pairs: list[Any], what: str) -> Array:
        if not all(isinstance(one, tuple) and len(one) == 2 and isinstance(one[0], str) for one in pairs):
            raise InputError(f"{what} must be all (type, id) pairs, or all ids")
        names, ids = (np.array(part, object) for part in zip(*pairs, strict=True))
        positions = np.empty(len(pairs), np.int64)
        for name in dict.fromkeys(names):
            positions[names == name] = self._within(name, ids[names == name].tolist(), what)
        return positions

    def _of_bare_ids(self, column: IdColumn, what: str) -> Array:
        positions, owners = np.full(len(column), -1), np.zeros(len(column), int)
        for start, ids in zip(self.starts, self.by_type.values(), strict=False):
            found = ids.find(column)
            positions = np.where(found >= 0, found + start, positions)
            owners += found >= 0
        if (owners == 1).all():
            return positions
        at = (owners != 1).argmax(keepdims=True)
        (wrong,) = np.asarray(column.take(at)).tolist()
        if names := [name for name, ids in self.by_type.items() if ids.find(column.take(at))[0] >= 0]:
            raise InputError(
                f"{what}: {wrong!r} is an id of {' and of '.join(names)}; say which, as in {names[0]}:{wrong}"
            )
        is_mistyped = all(ids.is_text == isinstance(wrong, Integral) for ids in self.by_type.values())
        kind = "text" if isinstance(wrong, Integral) else "integers"
        raise InputError(
            f"{what}: {wrong!r} is not a vertex of this graph{f', whose ids are {kind}' * is_mistyped}"
        )

    def parse(self, text: str) -> int | str:
        """`type:id`, or an id that only one type has."""

        def holders(text: str, names: Any) -> list[tuple[str, int | str]]:
            parsed = [(name, self.by_type[name].parse(text)) for name in names]
            return [(name, id_) for name, id_ in parsed if _has(self.by_type[name], id_)]

        name, _, rest = text.partition(":")
        qualified = holders(rest, [name] if name in self.by_type else [])
        bare = holders(text, self.by_type)
        if self._only is not None:
            return (bare or qualified or [("", self._only.parse(text))])[0][1]
        if len(bare) > 1 and not qualified:
            names = " and of ".join(name for name, _ in bare)
            raise InputError(f"{text!r} is an id of {names}; say which, as in {bare[0][0]}:{text}")
        return next((f"{name}:{id_}" for name, id_ in qualified or bare), text)


def _has(ids: Ids, id_: int | str) -> bool:
    fits = isinstance(id_, str) or -(2**63) <= id_ < 2**64
    return fits and bool(ids.find(id_column([id_], "an id"))[0] >= 0)
