"""precomputed_transformations.json: the statistics of an earlier build, to apply to new rows."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ...io.chunked.build_record import checked_record
from ...io.chunked.derived_record import fitted_from
from ...io.chunked.document import Place
from ...io.chunked.names import SAVED_STATISTICS
from ...io.json_text import Location, parse
from ...wording import counted, option
from ..plan import Feature, Label, Plan
from .checking import Checker, Model, Number
from .earlier import EarlierBuild, Names, with_each
from .options import Dtype

_ONE = Field(min_length=1, max_length=1)


class File(Model):
    node_features: dict[str, dict[str, dict[str, Any]]] = Field(default_factory=dict)
    edge_features: dict[str, dict[str, dict[str, Any]]] = Field(default_factory=dict)
    graphmill: Any = None  # the build's record, which has what GSProcessing's entries cannot hold


class Imputer(Model):
    imputed_val_dict: dict[str, Number]
    imputer_name: Literal["none", "mean", "median", "mode", "most_frequent"]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.imputer_name != "none" and len(self.imputed_val_dict) != 1:
            raise ValueError("imputed_val_dict should hold one value")
        return self


class Reconstruction(Model):
    originalMinValues: Annotated[list[Number], _ONE] | None = None
    originalMaxValues: Annotated[list[Number], _ONE] | None = None
    col_sums: Annotated[dict[str, Number], _ONE] | None = None


class Normalizer(Model):
    norm_name: Literal["none", "min-max", "standard", "rank-gauss"]
    norm_reconstruction: Reconstruction

    @model_validator(mode="after")
    def _complete(self) -> Self:
        kept = self.norm_reconstruction
        if self.norm_name == "min-max" and not (kept.originalMinValues and kept.originalMaxValues):
            raise ValueError("min-max needs originalMinValues and originalMaxValues")
        if self.norm_name == "standard" and not kept.col_sums:
            raise ValueError("standard needs col_sums")
        return self


class Numerical(Model):
    cols: Annotated[list[str], _ONE]
    imputer_model: Imputer
    normalizer_model: Normalizer
    out_dtype: Dtype = "float32"
    transformation_name: Literal["DistNumericalTransformation"]


class Categorical(Model):
    string_indexer_labels_arrays: Annotated[list[list[str]], _ONE]
    cols: Annotated[list[str], _ONE]
    per_col_label_to_one_hot_idx: dict[str, dict[str, int]]
    transformation_name: Literal["DistCategoryTransformation"]

    @model_validator(mode="after")
    def _agree(self) -> Self:
        categories = self.string_indexer_labels_arrays[0]
        positions = {category: position for position, category in enumerate(categories)}
        if len(positions) < len(categories) or list(self.per_col_label_to_one_hot_idx.values()) != [
            positions
        ]:
            raise ValueError("string_indexer_labels_arrays and per_col_label_to_one_hot_idx disagree")
        return self


_KINDS: dict[str, type[Numerical | Categorical]] = {"numerical": Numerical, "categorical": Categorical}
_KIND_NAMES = {"DistNumericalTransformation": "numerical", "DistCategoryTransformation": "categorical"}


class SavedStatistics:
    def __init__(self, data: bytes) -> None:
        self.checker = Checker(SAVED_STATISTICS)
        self._file = self.checker.require(File, parse(data, SAVED_STATISTICS))
        self._earlier = None
        if self._file.graphmill is not None:
            record = checked_record(self._file.graphmill, Place(Path(SAVED_STATISTICS), ("graphmill",)))
            self._earlier = EarlierBuild(record, SAVED_STATISTICS)
            self._earlier.checker = self.checker

    def applied(self, plan: Plan, as_written: Plan) -> Plan:
        plan = with_each(plan, as_written, self._feature, self._label)
        self.checker.stop_on_errors()
        used = sum(bool(feature.earlier) for table in plan.tables for feature in table.features)
        summary = f"{self.checker.name}: applying the saved statistics of {counted(used, 'feature')}"
        notices = (*plan.notices, summary, *self.checker.notices)
        return replace(plan, notices=notices, doubts=(*plan.doubts, *self._unsaved(plan)))

    def _unsaved(self, plan: Plan) -> list[str]:
        return [
            f'{SAVED_STATISTICS} saves nothing of {one.where}, so "{one.name}" would mean something else '
            f"than before; remove that file, and give the earlier build to {option('like')}"
            for table in (() if self._earlier else plan.tables)
            for one in table.features
            if one.transformation.startswith("multi-") and _is_fitted(one)
        ]

    def _label(self, label: Label, names: Names) -> Label:
        return self._earlier.label(label, names) if self._earlier else label

    def _feature(self, feature: Feature, names: Names) -> Feature:
        section = "edge_features" if ":" in names[0] else "node_features"
        types = getattr(self._file, section)
        owner = next((name for name in names if types.get(name, {}).get(feature.name)), None)
        at = (section, owner or names[0], feature.name)
        recorded = self._earlier and self._earlier.entry("features", feature.name, names)
        if owner is None:
            if self._earlier and recorded and not _has_entry(recorded):
                return self._earlier.feature(feature, names)
            if _is_fitted(feature) and (self._earlier or feature.transformation in _KINDS):
                self.checker.notice(at, "there is no such entry, so this feature is fitted afresh")
            return feature
        entry = types[owner][feature.name]
        kind = _KIND_NAMES.get(str(entry.get("transformation_name")))
        if feature.transformation not in _KINDS or kind not in (None, feature.transformation):
            found = f"{feature.where} is {feature.transformation}"
            self.checker.error(at, f"saved for {kind or 'another kind'}, but {found}")
        elif len(feature.columns) > 1:
            self.checker.error(at, f"saved for one column, but {feature.where} has {len(feature.columns)}")
        elif parsed := self.checker.parse(_KINDS[feature.transformation], entry, at):
            if parsed.cols != list(feature.columns):
                self.checker.notice(
                    at, f'fitted on column "{parsed.cols[0]}", applied to "{feature.columns[0]}"'
                )
            return self._from_entry(feature, parsed, recorded["fitted"] if recorded else {}, at)
        return feature

    def _from_entry(
        self, feature: Feature, entry: Numerical | Categorical, recorded: dict[str, Any], at: Location
    ) -> Feature:
        """The record says more than the entry, and holds unless the entry was edited."""
        fitted = fitted_from(entry.model_dump(exclude_none=True))
        said = {key: value for key, value in (fitted or {}).items() if key != "fill_as_stored"}
        if recorded and all(recorded.get(key) == value for key, value in said.items()):
            fitted = recorded
        if not fitted:
            cure = f"give the earlier build to {option('like')}, or delete this entry to rank them afresh"
            self.checker.error(
                at, f"rank-gauss saves no ranks here, so it cannot be applied to new rows; {cure}"
            )
        options = dict(feature.options)
        if isinstance(entry, Numerical):
            imputer, options["normalizer"] = (
                entry.imputer_model.imputer_name,
                entry.normalizer_model.norm_name,
            )
            options["imputer"] = "most_frequent" if imputer == "mode" else imputer
            # A saved float32 may be a default, which a column that is not normalised never followed.
            if entry.out_dtype == "float64" or (options["normalizer"] != "none" and not self._earlier):
                options["out_dtype"] = entry.out_dtype
        return replace(feature, earlier=fitted, options=options)


def _has_entry(recorded: Mapping[str, Any]) -> bool:
    """Whether the build wrote an entry in GSProcessing's form, which the user may delete to fit afresh."""
    is_single = len(recorded["columns"]) == 1 and (
        recorded["width"] == 1 or "categories" in recorded["fitted"]
    )
    return recorded["transformation"] in _KINDS and is_single


def _is_fitted(feature: Feature) -> bool:
    """Whether other rows decide a row's values."""
    if "categorical" in feature.transformation:
        return not feature.options["categories"]
    return any(feature.options.get(key, "none") != "none" for key in ("imputer", "normalizer"))
