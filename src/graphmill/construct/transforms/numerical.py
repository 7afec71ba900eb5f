"""`numerical` and `multi-numerical`: impute, then normalise, in float64."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ...runtime.arrays import Array
from ..engine import BatchFunction
from ..plan import Feature
from . import columns, order, values
from .columns import Matrix, Statistics
from .passes import Fitter, Job


@dataclass(frozen=True)
class Scaling:
    """Each array has a value for each position of the vector."""

    imputer: str
    normalizer: str
    fill: Array | None = None
    low: Any = None
    high: Any = None
    sums: Any = None

    def __call__(self, numbers: Array) -> Array:
        with np.errstate(all="ignore"):
            if self.normalizer == "min-max":
                scaled = np.where(self.high > self.low, (numbers - self.low) / (self.high - self.low), 0.5)
            elif self.normalizer == "standard":
                scaled = np.where(self.sums != 0, numbers / self.sums, 0.0)
            else:
                return numbers
        return np.where(np.isnan(numbers), np.nan, scaled)


def fit_single(job: Job, feature: Feature) -> Fitter[None]:
    job.refuse_lists("a number in each row (multi-numerical takes lists)")
    matrix, dtype = Matrix(job.column), feature.options["out_dtype"]
    if feature.saved:
        found = yield from columns.statistics(job, matrix)
        scaling, job.saved = _restored(feature.saved), dict(feature.saved)
        # A saved float32 may be a default, which a column that is not normalised never followed.
        if scaling.normalizer != "none" or feature.saved["out_dtype"] == "float64":
            dtype = feature.saved["out_dtype"]
    else:
        found, scaling = yield from _fitted(job, matrix, feature.options)
        job.saved = _record(job.column, scaling, dtype or "float32")
    fill = columns.as_stored(scaling.fill, job.kind)
    if fill is None:
        outcome = "[ranks|rank] lowest" if scaling.normalizer == "rank-gauss" else "[stays|stay] missing"
        job.report(found.missing, f"[value is|values are] missing, with no imputer, and {outcome}")
    if dtype or scaling.normalizer != "none":
        kind = pa.type_for_alias(dtype or "float32")
    else:
        kind = job.kind if values.is_number(job.kind) else pa.float64()
    if scaling.normalizer == "rank-gauss":
        ranks = job.scratch("rank")
        job.rows.add_rank(ranks, [job.column], partial(_rank_keys, matrix, fill))
        gauss = partial(_gauss, ranks, job.rows.count, feature.options["epsilon"], kind)
        job.write(feature.name, kind, gauss, inputs=(ranks,))
    elif pa.types.is_integer(kind):
        job.write(feature.name, kind, partial(_integers, job.column, _whole(job, fill)))
    else:
        _check_fits(job, scaling, found, kind)
        job.write(feature.name, kind, partial(_single, job.column, fill, scaling, kind))


def fit_vector(job: Job, feature: Feature) -> Fitter[None]:
    separator, dtype = feature.options["separator"], feature.options["out_dtype"]
    is_text = job.kind == pa.string()
    if is_text and separator is None:
        raise job.error("is text, so multi-numerical needs a separator")
    shortest, width = yield from columns.length_range(job, separator)
    if shortest != width:
        raise job.error(f"has vectors of {shortest} to {width} numbers; they should all be as long")
    if job.rows.count and not width:
        raise job.error("is empty in every row")
    matrix = Matrix(job.column, width, separator, (dtype or "float32") if is_text else "float64")
    found, scaling = yield from _fitted(job, matrix, feature.options)
    if scaling.fill is None:
        job.report(found.missing, "[vector has|vectors have] missing items, which with no imputer become NaN")
    job.report(found.infinite, f"[vector has|vectors have] items that are infinite as {matrix.rounding}")
    kind = pa.type_for_alias(dtype or "float64")
    _check_fits(job, scaling, found, kind)
    job.write(feature.name, pa.list_(kind), partial(_vectors, matrix, scaling, kind), width=width)


def _fitted(job: Job, matrix: Matrix, options: Mapping[str, Any]) -> Fitter[tuple[Statistics, Scaling]]:
    imputer, normalizer = options["imputer"], options["normalizer"]
    found = yield from columns.statistics(job, matrix, sums=imputer == "mean" or normalizer == "standard")
    fill = yield from columns.imputed(job, matrix, found, imputer)
    if normalizer == "min-max":
        columns.require_finite(job, found, "range to scale by")
        # A filled value lies among the others, so it moves neither end.
        low, high = (np.where(found.present > 0, end, 0.0) for end in (found.span.low, found.span.high))
        if (high / 2 - low / 2 >= np.finfo(np.float64).max / 2).any():
            raise job.error("spans more than a float64 can hold")
        return found, Scaling(imputer, normalizer, fill, low, high)
    if normalizer == "standard":
        return found, Scaling(
            imputer, normalizer, fill, sums=_sums(job, found, columns.as_stored(fill, job.kind))
        )
    return found, Scaling(imputer, normalizer, fill)


def _sums(job: Job, found: Statistics, fill: Array | None) -> Array:
    columns.require_finite(job, found, "sum to divide by")
    exact = found.sums
    if fill is not None:
        gaps = (job.rows.count - found.present).astype(object)
        exact = exact + gaps * np.array([Fraction(value) for value in fill], dtype=object)
    try:
        sums = exact.astype(np.float64)
    except OverflowError:
        raise job.error("adds up to more than a float64 can hold") from None
    if job.rows.count and not sums.all():
        job.doubt(f'"standard" divides by the sum, which is 0 in column "{job.column}"; use min-max')
    return sums


def _check_fits(job: Job, scaling: Scaling, found: Statistics, kind: pa.DataType) -> None:
    ends = scaling(np.stack([found.span.low, found.span.high]))
    if kind == pa.float32() and (np.abs(ends[np.isfinite(ends)]) > np.finfo(np.float32).max).any():
        raise job.error("gives values too large for float32; set out_dtype to float64")


def _whole(job: Job, fill: Array | None) -> int | None:
    if fill is None:
        return None
    limits = np.iinfo(str(job.kind))
    if not limits.min <= fill[0] <= float(limits.max):
        raise job.error(f"holds {job.kind}, which cannot hold the imputed {fill[0]:g}; set out_dtype")
    return min(int(fill[0]), limits.max)


def _integers(column: str, fill: int | None, batch: pa.RecordBatch) -> pa.Array:
    return batch[column] if fill is None else batch[column].fill_null(fill)


def _single(
    column: str, fill: Array | None, scaling: Scaling, kind: pa.DataType, batch: pa.RecordBatch
) -> pa.Array:
    numbers = values.numbers(batch[column])[0]
    null = values.flags(numbers.is_null()) if fill is None and numbers.null_count else None
    return pa.array(scaling(columns.filled(values.floats(numbers), fill)), mask=null).cast(kind, safe=False)


def _vectors(matrix: Matrix, scaling: Scaling, kind: pa.DataType, batch: pa.RecordBatch) -> pa.Array:
    scaled = scaling(columns.filled(matrix(batch), scaling.fill))
    return values.vectors(scaled.astype(f"float{kind.bit_width}", copy=False))


def _rank_keys(matrix: BatchFunction, fill: Array | None, batch: pa.RecordBatch) -> pa.Array:
    return pa.array(order.signed_keys(columns.filled(matrix(batch)[:, 0], fill)))


def _gauss(ranks: str, count: int, epsilon: float, kind: pa.DataType, batch: pa.RecordBatch) -> pa.Array:
    from scipy.special import erfinv

    rank = batch[ranks].to_numpy()
    spread = 2 * rank / (count - 1) - 1 if count > 1 else np.zeros(len(rank))
    return pa.array(erfinv(np.clip(spread, epsilon - 1, 1 - epsilon))).cast(kind, safe=False)


def _record(column: str, scaling: Scaling, dtype: str) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    if scaling.normalizer == "min-max":
        kept = {"originalMinValues": scaling.low.tolist(), "originalMaxValues": scaling.high.tolist()}
    elif scaling.normalizer == "standard":
        kept = {"col_sums": {f"sum({column})": scaling.sums.item()}}
    return {
        "cols": [column],
        "imputer_model": {
            "imputed_val_dict": {} if scaling.fill is None else {column: scaling.fill.item()},
            "imputer_name": "mode" if scaling.imputer == "most_frequent" else scaling.imputer,
        },
        "normalizer_model": {"norm_name": scaling.normalizer, "norm_reconstruction": kept},
        "out_dtype": dtype,
        "transformation_name": "DistNumericalTransformation",
    }


def _restored(saved: Mapping[str, Any]) -> Scaling:
    imputer, kept = saved["imputer_model"], saved["normalizer_model"]["norm_reconstruction"]
    return Scaling(
        imputer["imputer_name"],
        saved["normalizer_model"]["norm_name"],
        None if imputer["imputer_name"] == "none" else np.array([*imputer["imputed_val_dict"].values()]),
        np.array(kept.get("originalMinValues", [])),
        np.array(kept.get("originalMaxValues", [])),
        np.array([*kept.get("col_sums", {}).values()]),
    )
