"""The `kwargs` of each transformation."""

import math
from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from ..transforms.values import check_separator
from .checking import Count, Model, Name, Number

Separator = Annotated[Name, AfterValidator(check_separator)]
Dtype = Literal["float32", "float64", "float16", "int8"]
Imputer = Literal["none", "mean", "median", "most_frequent"]
_NORMALIZER_OF = {
    **dict.fromkeys(("min_val", "max_val", "min_bound", "max_bound", "clip"), "min-max"),
    "sum": "standard",
    "uniquify": "rank-gauss",
}


def _rising(ends: list[float]) -> list[float]:
    if not (ends[0] < ends[1] and math.isfinite(ends[1] - ends[0])):
        raise ValueError("should be [low, high] with low below high")
    return ends


def distinct(names: list[str]) -> list[str]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f'"{repeated[0]}" is listed twice')
    return names


Range = Annotated[list[Number], Field(min_length=2, max_length=2), AfterValidator(_rising)]
Epsilon = Annotated[Number, Field(ge=1e-16, lt=1)]
# One for all positions of a vector, or one for each.
Numbers = Annotated[
    list[Number], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]


class Options(Model):
    model_config = ConfigDict(extra="forbid")


class NoOp(Options):
    separator: Separator | None = None
    truncate_dim: Count | None = None
    out_dtype: Dtype | None = None
    time_unit: Literal["s", "ms", "us", "ns"] = "s"


class Numerical(Options):
    imputer: Imputer = "none"
    normalizer: Literal["none", "min-max", "standard", "rank-gauss"] = "none"
    out_dtype: Dtype | None = None
    epsilon: Epsilon = 1e-6
    uniquify: bool = False
    min_val: Numbers | None = None
    max_val: Numbers | None = None
    min_bound: Number | None = None
    max_bound: Number | None = None
    clip: bool = False
    sum: Numbers | None = None

    @model_validator(mode="after")
    def _for_their_normalizer(self) -> Self:
        for key in self.model_fields_set & _NORMALIZER_OF.keys():
            if self.normalizer != _NORMALIZER_OF[key]:
                raise ValueError(f'{key} is for the normalizer "{_NORMALIZER_OF[key]}"')
        if self.sum and not all(self.sum):
            raise ValueError("sum should not be 0")
        return self


class MultiNumerical(Numerical):
    separator: Separator | None = None


class BucketNumerical(Options):
    range: Range
    bucket_cnt: Count
    slide_window_size: Annotated[Number, Field(ge=0)] = 0.0
    imputer: Imputer = "none"
    window_at_ends: bool = False
    out_dtype: Dtype | None = None


class Categorical(Options):
    max_categories: Annotated[Count, Field(ge=2)] | None = None
    categories: Annotated[list[str], Field(min_length=1), AfterValidator(distinct)] | None = None
    order: Literal["count", "name"] = "count"
    out_dtype: Dtype | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.categories and self.max_categories:
            raise ValueError("give categories or max_categories, not both")
        return self


class MultiCategorical(Categorical):
    separator: Separator | None = None
    trim: bool = True


class HuggingFace(Options):
    action: Literal["tokenize_hf", "embedding_hf"]
    hf_model: Name
    max_seq_length: Count
    out_dtype: Dtype | None = None

    @model_validator(mode="after")
    def _tokens_are_integers(self) -> Self:
        if self.out_dtype and self.action == "tokenize_hf":
            raise ValueError("out_dtype is for embeddings; tokens are int32")
        return self


class HardNegative(Options):
    separator: Separator | None = None
    hard_node_mapping_dict: dict[str, Any] | None = None  # in a config that a build wrote; not read


OPTIONS: dict[str, type[Options]] = {
    "no-op": NoOp,
    "numerical": Numerical,
    "multi-numerical": MultiNumerical,
    "bucket-numerical": BucketNumerical,
    "categorical": Categorical,
    "multi-categorical": MultiCategorical,
    "huggingface": HuggingFace,
    "edge_dst_hard_negative": HardNegative,
}
