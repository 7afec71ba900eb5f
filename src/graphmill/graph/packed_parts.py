"""Packed matrices that are made of others."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..runtime.arrays import Array, index_dtype
from .columns import rows_of
from .layout import require, within
from .mapped import take_rows
from .packed import PackedMatrix
from .packed_codes import FULL, UNSCALED, Levels, narrowed


def _numbered(parts: Sequence[Any]) -> dict[str, Any]:
    return {str(number): part for number, part in enumerate(parts)}


def _members(parts: dict[str, Any]) -> list[Any]:
    return [parts[str(number)] for number in range(sum(map(str.isdecimal, parts)))]


def unchanged(values: Array) -> Levels:
    """A matrix of numbers as float32, to stand beside packed ones."""
    codes = np.ascontiguousarray(values, np.float32).reshape(-1).view(np.uint8)
    parts = {"codes": codes.reshape(len(values), 4 * values.shape[1]), "scales": UNSCALED}
    return Levels({"width": values.shape[1], "bits": FULL}, parts)


class Projected(PackedMatrix):
    """`inner @ basis`: narrower rows, and the matrix that widens them."""

    kind = "projected"

    def _checked_rows(self, width: int) -> int:
        self.inner, self.basis = self.parts["inner"], self.parts["basis"]
        are_packed = isinstance(self.inner, PackedMatrix) and isinstance(self.basis, PackedMatrix)
        require(are_packed and self.basis.shape == (self.inner.shape[1], width), "a projection does not fit")
        return len(self.inner)

    @cached_property
    def widening(self) -> Array:
        return np.asarray(self.basis)

    def packed_rows(self, rows: Array) -> PackedMatrix:
        return self._with(inner=self.inner.packed_rows(rows))

    def _decode(self, rows: Array, out: Array) -> None:
        np.matmul(self.inner.decoded(rows), self.widening, out=out)


class Mixed(PackedMatrix):
    """Row i is the next row of the member `owners[i]`, and then zeros if that member is narrower."""

    kind = "mixed"

    @classmethod
    def of(cls, members: Sequence[PackedMatrix], owners: Array) -> "Mixed":
        parts = _numbered(members) | {"owners": owners.astype(np.uint8 if len(members) <= 256 else np.int32)}
        return cls({"width": max(member.shape[1] for member in members)}, parts)

    def _checked_rows(self, width: int) -> int:
        self.owners, self.members = self._array("owners", np.uint8, np.int32, ndim=1), _members(self.parts)
        require(
            all(isinstance(member, PackedMatrix) and member.shape[1] <= width for member in self.members)
            and within(self.owners, len(self.members))
            and [len(member) for member in self.members]
            == np.bincount(self.owners, minlength=len(self.members)).tolist(),
            "a packed column's members do not fit its rows",
        )
        return len(self.owners)

    @cached_property
    def _places(self) -> Array:
        """Each row's number within its member."""
        places = np.empty(len(self), index_dtype(len(self)))
        for number, member in enumerate(self.members):
            places[self.owners == number] = np.arange(len(member), dtype=places.dtype)
        return places

    def packed_rows(self, rows: Array) -> PackedMatrix:
        owners, places = self.owners[rows], self._places[rows]
        members = [member.packed_rows(places[owners == number]) for number, member in enumerate(self.members)]
        return self._with(**_numbered(members), owners=owners)

    def _decode(self, rows: Array, out: Array) -> None:
        owners, places = self.owners[rows], self._places[rows]
        for number, member in enumerate(self.members):
            own = np.flatnonzero(owners == number)
            out[own, : member.shape[1]], out[own, member.shape[1] :] = member.decoded(places[own]), 0


class Joined(PackedMatrix):
    """Members side by side, perhaps shifted and then times `gains`. It is a view, which no store keeps.

    A member may also be an array, or a SciPy matrix of compressed rows.
    """

    kind = "joined"

    @classmethod
    def of(cls, members: Sequence[Any]) -> "Joined":
        return cls({"width": sum(member.shape[1] for member in members)}, _numbered(members))

    def _checked_rows(self, width: int) -> int:
        self.members, self._gains = _members(self.parts), self.parts.get("gains")
        return int(self.members[0].shape[0])

    @property
    def nbytes(self) -> int:
        split = (
            [one.data, one.indices, one.indptr] if _is_scipy(one) else [one] for one in self.parts.values()
        )
        return sum(array.nbytes for arrays in split for array in arrays)

    def packed_rows(self, rows: Array) -> PackedMatrix:
        return self._with(**{name: rows_of(part, rows) for name, part in self.parts.items()})

    def _decode(self, rows: Array, out: Array) -> None:
        column = 0
        for member in self.members:
            values: Any = take_rows(member, rows) if isinstance(member, np.ndarray) else member[rows]
            with np.errstate(over="ignore"):
                out[:, column : column + member.shape[1]] = values.toarray() if _is_scipy(values) else values
            column += member.shape[1]
        if self._gains is not None:
            out += np.float32(self.settings["shift"])
            out *= self._gains[rows, None]


def _is_scipy(values: Any) -> bool:
    return hasattr(values, "tocsr")


def adjusted(x: PackedMatrix, shift: float, gains: Array) -> PackedMatrix:
    """Row i becomes (row + shift) * gains[i]. The codes are shared."""
    if isinstance(x, Levels) and x.is_plain:
        return x._with(scales=narrowed((x.scales + np.array([shift, 0.0])) * gains[:, None]))
    return Joined({"width": x.shape[1], "shift": shift}, {"0": x, "gains": gains})
