"""What a graph's vertex columns mean: the build that made them, and those that were joined or renamed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .typed_columns import names_role

BuildRecord = Mapping[str, Any]  # as in a built folder's `build_record.json`
UNNAMED = ""


class Part(NamedTuple):
    """Neighbouring columns of a matrix, under the name that they had in their table or graph."""

    name: str
    width: int
    is_built: bool = False  # whether the build record says how it was made
    types: tuple[tuple[str, int], ...] = ()  # if not built: which of several vertex types have it, how wide

    @classmethod
    def from_json(cls, stored: Any) -> "Part":
        name, width, is_built, types = stored
        return cls(str(name), int(width), bool(is_built), tuple((str(one), int(size)) for one, size in types))


def entries_for(record: BuildRecord | None, column: str, group: str = "features") -> dict[str, Any]:
    """By vertex type, the entry among the record's "features" or "labels" that wrote this column."""
    return {
        kind: entry
        for kind, own in (record["types"] if record else {}).items()
        for name, entry in own.get(group, {}).items()
        if ":" not in kind and column in entry.get("outputs", [name])
    }


def checked_record(record: Any) -> BuildRecord | None:
    """One that is of another form raises here, where the caller knows which file it is from."""
    if record is not None:
        for group in ("features", "labels"):
            entries_for({"types": record["types"]}, UNNAMED, group)
    return record


@dataclass(frozen=True)
class Lineage:
    record: BuildRecord | None = None
    built: tuple[str, ...] = ()  # the vertex columns that are still as the build wrote them
    parts: Mapping[str, tuple[Part, ...]] = field(default_factory=dict)  # of joined and renamed columns
    roles: Mapping[str, list[str]] = field(default_factory=dict)  # of a plain graph that had types
    weights: str | None = None  # the built edge feature that the weights are

    def without(self, columns: Collection[str]) -> "Lineage":
        """Once these vertex columns hold other values."""
        stale = set(map(names_role, columns))
        return replace(
            self,
            built=tuple(name for name in self.built if name not in columns),
            parts={name: parts for name, parts in self.parts.items() if name not in columns},
            roles={role: names for role, names in self.roles.items() if role not in stale},
        )

    def having(self, parts: Mapping[str, Collection[Part]]) -> "Lineage":
        """Once these vertex columns hold these parts."""
        rest = self.without(parts)
        return replace(rest, parts={**rest.parts, **{name: tuple(own) for name, own in parts.items()}})

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Lineage":
        """From what `json` makes of its fields."""
        return cls(
            checked_record(stored["record"]),
            tuple(map(str, stored["built"])),
            {name: tuple(map(Part.from_json, parts)) for name, parts in stored["parts"].items()},
            {role: list(map(str, names)) for role, names in stored["roles"].items()},
            stored["weights"] and str(stored["weights"]),
        )


NO_LINEAGE = Lineage()
