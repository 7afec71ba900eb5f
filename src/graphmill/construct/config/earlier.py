"""An earlier build's record, applied to a plan: its features and labels are then made in the same way."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from ...io.chunked.build_record import BuildRecord
from ...io.chunked.derived_record import UNRECORDED
from ...io.chunked.moves import has_moved, listed, turned_edges
from ...io.chunked.names import OTHER
from ...wording import counted, option
from ..plan import Feature, Label, Plan, PlannedTable
from .checking import Checker, Count, Model, Number
from .options import Epsilon, Range

T = TypeVar("T", bound=PlannedTable)
Item = TypeVar("Item", Feature, Label)
Names = tuple[str, str]  # of a type: in the output, and in the config

# These say how a table is read or a value is stored, or differ only between the dialects of one config.
_MAY_CHANGE = ("separator", "out_dtype", "order", "clip", "trim", "window_at_ends")


class _Curve(Model):
    values: list[Number]
    ranks: list[Number]
    count: Annotated[int, Field(ge=0)]

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.values) != len(self.ranks):
            raise ValueError("values and ranks should be as long")
        if self.values != sorted(self.values):
            raise ValueError("values should be in rising order")
        return self


class _Fitted(Model):
    @field_validator("*")
    @classmethod
    def _not_null(cls, value: Any) -> Any:
        """A key counts as set if it is there."""
        if value is None:
            raise ValueError("should have a value, not null")
        return value


class _Imputed(_Fitted):
    fill: list[Number] | None = None
    fill_as_stored: Any = None


class _Scaled(_Imputed):
    normalizer: Literal["none", "min-max", "standard", "rank-gauss"]
    low: list[Number] | None = None
    high: list[Number] | None = None
    sums: list[Number] | None = None
    curves: list[_Curve] | None = None
    epsilon: Epsilon | None = None
    clip: Any = None
    rounding: Literal["float32"] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needs = {"min-max": ("low", "high"), "standard": ("sums",), "rank-gauss": ("curves", "epsilon")}
        if lacking := [key for key in needs.get(self.normalizer, ()) if getattr(self, key) is None]:
            raise ValueError(f"{self.normalizer} needs {' and '.join(lacking)}")
        return self


class _Buckets(_Imputed):
    fill: Annotated[list[Number], Field(min_length=1, max_length=1)] | None = None
    range: Range
    bucket_cnt: Count
    slide_window_size: Number
    window_at_ends: Any = None


class _Categories(_Fitted):
    categories: list[str]
    other: Annotated[int, Field(ge=0)] | None = None
    trim: Any = None
    null_words: Any = None

    @model_validator(mode="after")
    def _within(self) -> Self:
        if self.other is not None and self.other >= len(self.categories):
            raise ValueError("other should be the position of a category")
        return self


_FITTED: dict[str, type[Model]] = {
    "numerical": _Scaled,
    "multi-numerical": _Scaled,
    "bucket-numerical": _Buckets,
    "categorical": _Categories,
    "multi-categorical": _Categories,
}


def _build_again() -> str:
    return f"build its tables again, train on the result, and give that to {option('like')}"


def _put_back() -> str:
    return f"put that back, or build without {option('like')} and train again"


def with_each(
    plan: Plan,
    as_written: Plan,
    feature: Callable[[Feature, Names], Feature],
    label: Callable[[Label, Names], Label],
) -> Plan:
    def changed(table: T, written: T) -> T:
        names = table.type, written.type
        features = tuple(feature(one, names) for one in table.features)
        return replace(table, features=features, labels=tuple(label(one, names) for one in table.labels))

    nodes, edges = map(changed, plan.nodes, as_written.nodes), map(changed, plan.edges, as_written.edges)
    return replace(plan, nodes=tuple(nodes), edges=tuple(edges))


class EarlierBuild:
    """`name` is what the user called it."""

    def __init__(self, record: BuildRecord, name: str) -> None:
        self.record, self.checker = record, Checker(name)
        self.seed: int = record.get("seed") or 0

    def applied(self, plan: Plan, as_written: Plan) -> Plan:
        plan = with_each(plan, as_written, self.feature, self.label)
        edges = {table.type: {"ends": table.end_columns} for table in plan.edge_types}
        for turned in turned_edges(edges, self.record["types"], plan.reverse_edges):
            self.checker.error("ends", f"{turned}; {_put_back()}")
        self.checker.stop_on_errors()
        features = [feature for table in plan.tables for feature in table.features]
        found = sum(feature.earlier is not None for feature in features)
        if features and not found and any(kind["features"] for kind in self.record["types"].values()):
            self.checker.error("types", "it has none of this config's features, so it is of another graph")
        self.checker.stop_on_errors()
        if self.record.get("seed") is None and any(table.labels for table in plan.tables):
            self.checker.notice("seed", "its splits by rate did not follow the ids, so this build has others")
        summary = f"making {counted(found, 'feature')} as {self.checker.name} did"
        return replace(plan, notices=(*plan.notices, summary, *self.checker.notices))

    def entry(self, section: str, name: str, names: Names) -> Mapping[str, Any] | None:
        types = self.record["types"]
        return next(
            (types[one][section][name] for one in names if name in types.get(one, {}).get(section, ())), None
        )

    def feature(self, feature: Feature, names: Names) -> Feature:
        at = f'the feature "{feature.name}" of {names[0]}'
        if (entry := self._usable("features", feature.name, names, at)) is None:
            return feature
        fitted, was = entry["fitted"], {"transformation": entry["transformation"], **entry["options"]}
        now = {"transformation": feature.transformation, **feature.options}
        parts = fitted["parts"] if isinstance(fitted.get("parts"), list) else [fitted]
        if self._differs(at, {**was, "columns": len(parts)}, {**now, "columns": len(feature.columns)}):
            return feature
        if has_moved(feature.columns, entry["columns"], self._feature_columns(names)):
            before, own = listed(entry["columns"]), listed(feature.columns)
            self.checker.error(at, f"it was made from {before}, but the config has {own}; {_put_back()}")
        for part in parts if feature.transformation in _FITTED else ():
            self.checker.parse(_FITTED[feature.transformation], part, [names[0], feature.name, "fitted"])
        has_width = feature.transformation != "edge_dst_hard_negative"
        return replace(feature, earlier=fitted, earlier_width=entry["width"] if has_width else None)

    def label(self, label: Label, names: Names) -> Label:
        at = f'the label "{label.column}" of {names[0]}'
        if label.task != "classification" or (entry := self._usable("labels", label.name, names, at)) is None:
            return label
        was = {"type": entry["task"], "multi-label": bool(entry["options"].get("separator"))}
        if self._differs(at, was, {"type": label.task, "multi-label": bool(label.separator)}):
            return label
        if label.separator and OTHER in entry["fitted"].get("classes", ()):
            self.checker.error(at, f"that build merged its rarest classes; {_build_again()}")
        return replace(label, earlier=entry["fitted"])

    def _feature_columns(self, names: Names) -> set[str]:
        entries = (self.record["types"].get(name, {}).get("features", {}).values() for name in names)
        return {column for own in entries for entry in own for column in entry["columns"]}

    def _usable(self, section: str, name: str, names: Names, at: str) -> Mapping[str, Any] | None:
        if (entry := self.entry(section, name, names)) is None:
            self.checker.notice(at, "it has none, so this one is fitted afresh")
        elif UNRECORDED in entry["fitted"]:
            self.checker.error(at, f"that build did not save how it was made; {_build_again()}")
            return None
        return entry

    def _differs(self, at: str, was: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
        keys = (key for key in now if key in was and key not in _MAY_CHANGE)
        if key := next((key for key in keys if was[key] != now[key]), None):
            self.checker.error(
                at, f"its {key} was {was[key]!r:.60}, but the config has {now[key]!r:.60}; {_put_back()}"
            )
        return key is not None
