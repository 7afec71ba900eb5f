"""The `kwargs` of each transformation."""

import math
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field

from ..transforms.values import check_separator
from .checking import Count, Model, Name, Number

Separator = Annotated[Name, AfterValidator(check_separator)]
Dtype = Literal["float32", "float64"]
Imputer = Literal["none", "mean", "median", "most_frequent"]


def _rising(ends: list[float]) -> list[float]:
    if not (ends[0] < ends[1] and math.isfinite(ends[1] - ends[0])):
        raise ValueError("should be [low, high] with low below high")
    return ends


class Options(Model):
    model_config = ConfigDict(extra="forbid")


class NoOp(Options):
    separator: Separator | None = None
    truncate_dim: Count | None = None
    out_dtype: Dtype | None = None


class Numerical(Options):
    imputer: Imputer = "none"
    normalizer: Literal["none", "min-max", "standard", "rank-gauss"] = "none"
    out_dtype: Dtype | None = None
    epsilon: Annotated[Number, Field(ge=1e-16, lt=1)] = 1e-6


class MultiNumerical(Options):
    separator: Separator | None = None
    imputer: Imputer = "none"
    normalizer: Literal["none", "min-max", "standard"] = "none"
    out_dtype: Dtype | None = None


class BucketNumerical(Options):
    range: Annotated[list[Number], Field(min_length=2, max_length=2), AfterValidator(_rising)]
    bucket_cnt: Count
    slide_window_size: Annotated[Number, Field(ge=0)] = 0.0
    imputer: Imputer = "none"


class MultiCategorical(Options):
    separator: Separator | None = None


class HuggingFace(Options):
    action: Literal["tokenize_hf", "embedding_hf"]
    hf_model: Name
    max_seq_length: Count


class HardNegative(Options):
    separator: Separator | None = None
    hard_node_mapping_dict: dict[str, Any] | None = None  # in a config that a build wrote; not read


OPTIONS: dict[str, type[Options]] = {
    "no-op": NoOp,
    "numerical": Numerical,
    "multi-numerical": MultiNumerical,
    "bucket-numerical": BucketNumerical,
    "categorical": Options,
    "multi-categorical": MultiCategorical,
    "huggingface": HuggingFace,
    "edge_dst_hard_negative": HardNegative,
}
