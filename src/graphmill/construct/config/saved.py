"""precomputed_transformations.json: the statistics of an earlier build, to apply to new rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ...io.chunked.names import SAVED_STATISTICS
from ...io.json_text import parse
from ..plan import Feature
from .checking import Checker, Model, Number
from .options import Dtype

_ONE = Field(min_length=1, max_length=1)


class File(Model):
    node_features: dict[str, dict[str, dict[str, Any]]] = Field(default_factory=dict)
    edge_features: dict[str, dict[str, dict[str, Any]]] = Field(default_factory=dict)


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
        if self.norm_name == "rank-gauss":
            raise ValueError(
                "rank-gauss saves no ranks, so it cannot be applied to new rows; "
                "delete this feature's entry to rank them among themselves"
            )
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


class Saved:
    def __init__(self, data: bytes) -> None:
        self.checker = Checker(SAVED_STATISTICS)
        self._file = self.checker.require(File, parse(data, SAVED_STATISTICS))

    def attach(self, feature: Feature, section: str, type_names: Sequence[str]) -> Feature:
        """`type_names` has the type's name in the output first, then its name in the config."""
        types = getattr(self._file, section)
        owner = next((name for name in type_names if feature.name in types.get(name, ())), None)
        at = (section, owner or type_names[0], feature.name)
        if owner is None:
            if feature.transformation in _KINDS:
                self.checker.notice(at, "there is no such entry, so this feature is fitted afresh")
            return feature
        entry = types[owner][feature.name]
        if not entry:
            return feature
        kind = _KIND_NAMES.get(str(entry.get("transformation_name")))
        if feature.transformation not in _KINDS or kind not in (None, feature.transformation):
            self.checker.error(
                at,
                f"saved for {kind or 'another kind'}, but {feature.where} is {feature.transformation}",
            )
            return feature
        parsed = self.checker.parse(_KINDS[feature.transformation], entry, at)
        if parsed is None:
            return feature
        if parsed.cols != [feature.column]:
            self.checker.notice(at, f'fitted on column "{parsed.cols[0]}", applied to "{feature.column}"')
        return replace(feature, saved=parsed.model_dump(exclude_none=True))
