"""`numerical` and `multi-numerical`: impute, then normalise, in float64."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ...graph.columns import EXACT_INTEGERS
from ...runtime.arrays import Array
from ..engine import BatchFunction
from ..plan import Feature
from . import columns, order, ranks, values
from .columns import Matrix, Statistics
from .passes import FitJob, Fitter


@dataclass(frozen=True)
class Scaling:
    """Each array has a value for each position of the vector."""

    normalizer: str
    fill: Array | None
    low: Any
    high: Any
    sums: Any
    clip: bool
    curves: ranks.Curves | None

    @classmethod
    def of(cls, job: FitJob) -> "Scaling":
        fitted = job.fitted
        low, high, sums = (np.array(fitted.get(key, ())) for key in ("low", "high", "sums"))
        curves = ranks.Curves.of(fitted) if "curves" in fitted else None
        return cls(fitted["normalizer"], columns.fill_of(job), low, high, sums, "clip" in fitted, curves)

    def __call__(self, numbers: Array) -> Array:
        numbers = columns.filled(numbers, self.fill)
        if self.curves:
            return self.curves(numbers)
        with np.errstate(all="ignore"):
            if self.normalizer == "min-max":
                scaled = np.where(self.high > self.low, (numbers - self.low) / (self.high - self.low), 0.5)
            elif self.normalizer == "standard":
                scaled = np.where(self.sums != 0, numbers / self.sums, 0.0)
            else:
                return numbers
        return np.where(np.isnan(numbers), np.nan, np.clip(scaled, 0, 1) if self.clip else scaled)


def fit(job: FitJob, feature: Feature) -> Fitter[None]:
    options, is_multiple = feature.options, feature.transformation == "multi-numerical"
    matrix = Matrix(job.column)
    if is_multiple or pa.types.is_list(job.kind):
        matrix = yield from _vector_matrix(job, options)
    needs_sums = options["imputer"] == "mean" or options["normalizer"] == "standard"
    found = yield from columns.statistics(job, matrix, sums=needs_sums and job.earlier is None)
    fill = None
    if job.earlier is None:
        fill = yield from columns.imputed(job, matrix, found, options["imputer"])
        job.fitted = _fitted(job, matrix, found, fill, options)
    else:
        job.fitted = _earlier(job, job.earlier, len(found.present))
    if matrix.width is None:
        _write_single(job, feature, found)
        job.saved = _gs_processing_entry(job, options, fill)
    else:
        _write_vectors(job, feature, matrix, found, "float64" if is_multiple else "float32")


def _vector_matrix(job: FitJob, options: Mapping[str, Any]) -> Fitter[Matrix]:
    separator, is_text = options.get("separator"), job.kind == pa.string()
    if is_text and separator is None:
        raise job.error("is text, so multi-numerical needs a separator")
    shortest, width = yield from columns.length_range(job, separator)
    if shortest != width:
        raise job.error(f"has vectors of {shortest} to {width} numbers; they should all be as long")
    if job.rows.count and not width:
        raise job.error("is empty in every row")
    if job.earlier is not None:
        return Matrix(job.column, width, separator, job.earlier.get("rounding", "float64"))
    rounds = is_text and job.as_gs_processing
    return Matrix(job.column, width, separator, (options["out_dtype"] or "float32") if rounds else "float64")


def _earlier(job: FitJob, fitted: Mapping[str, Any], width: int) -> Mapping[str, Any]:
    for key in ("fill", "low", "high", "sums", "curves"):
        if key in fitted and len(fitted[key]) != width and job.rows.count:
            raise job.error(f"has {width} numbers in a row, but had {len(fitted[key])} in the earlier build")
    return fitted


def _fitted(
    job: FitJob, matrix: Matrix, found: Statistics, fill: Array | None, options: Mapping[str, Any]
) -> dict[str, Any]:
    normalizer, width = options["normalizer"], len(found.present)
    fitted: dict[str, Any] = {"normalizer": normalizer}
    if (fill := columns.as_stored(fill, job.kind)) is not None:
        fitted["fill"] = fill.tolist()
    if matrix.rounding != "float64":
        fitted["rounding"] = matrix.rounding
    if normalizer == "min-max":
        fitted |= _range(job, found, options)
    elif normalizer == "standard":
        given = _given(job, options, "sum", width)
        fitted["sums"] = (_sums(job, found, fill) if given is None else given).tolist()
    elif normalizer == "rank-gauss":
        numbers, epsilon = partial(_filled, matrix, fill), options["epsilon"]
        fitted |= {"epsilon": epsilon, "curves": ranks.fit(job, numbers, width, epsilon, options["uniquify"])}
    return fitted


def _given(job: FitJob, options: Mapping[str, Any], key: str, width: int) -> Array | None:
    if options[key] is None:
        return None
    if len(options[key]) not in (1, width):
        raise job.error(f"has {width} numbers in a row, but {key} lists {len(options[key])}")
    return np.broadcast_to(options[key], width)


def _range(job: FitJob, found: Statistics, options: Mapping[str, Any]) -> dict[str, Any]:
    width = len(found.present)
    low, high = _given(job, options, "min_val", width), _given(job, options, "max_val", width)
    if low is None or high is None:
        columns.require_finite(job, found, "range to scale by")
    # A filled value lies among the others, so it moves neither end.
    least, greatest = (np.where(found.present > 0, end, 0.0) for end in (found.span.low, found.span.high))
    low = least.clip(options["min_bound"], np.inf) if low is None else low
    high = greatest.clip(-np.inf, options["max_bound"]) if high is None else high
    if (high < low).any():
        at = (high < low).argmax()
        raise job.error(
            f"would be scaled from {low[at]:g} to {high[at]:g}; put the minimum below the maximum"
        )
    if (high / 2 - low / 2 >= np.finfo(np.float64).max / 2).any():
        raise job.error("spans more than a float64 can hold")
    return {"low": low.tolist(), "high": high.tolist()} | ({"clip": True} if options["clip"] else {})


def _sums(job: FitJob, found: Statistics, fill: Array | None) -> Array:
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


def _write_single(job: FitJob, feature: Feature, found: Statistics) -> None:
    scaling, options = Scaling.of(job), feature.options
    if scaling.fill is None:
        outcome = "[ranks|rank] lowest" if scaling.curves else "[stays|stay] missing"
        job.report(found.missing, f"[value is|values are] missing, with no imputer, and {outcome}")
    kind = _single_type(job, scaling, found, options["out_dtype"])
    if scaling.curves and job.as_gs_processing and job.earlier is None and not options["uniquify"]:
        column = job.scratch("rank")  # GSProcessing gives equal values ranks of their own
        job.rows.add_rank(column, [job.column], partial(_rank_keys, Matrix(job.column), scaling.fill))
        gauss = partial(_gauss, column, job.rows.count, options["epsilon"], kind)
        job.write(feature.name, kind, gauss, inputs=(column,))
    elif pa.types.is_integer(kind):
        job.write(feature.name, kind, partial(_integers, job.column, _whole(job, scaling.fill)))
    else:
        _check_fits(job, scaling, found, kind)
        job.write(feature.name, kind, partial(_single, job.column, scaling, kind))


def _single_type(job: FitJob, scaling: Scaling, found: Statistics, dtype: str | None) -> pa.DataType:
    if dtype or scaling.normalizer != "none":
        return pa.type_for_alias(dtype or "float32")
    if pa.types.is_integer(job.kind) and scaling.fill is not None and scaling.fill[0] % 1:
        return pa.float64()  # the earlier build's column had fractions
    if values.is_number(job.kind):
        return job.kind
    if EXACT_INTEGERS <= max(-found.span.low[0], found.span.high[0]) < 2**64:
        job.doubt(f'column "{job.column}" has integers that float64 would round; use no-op, or set out_dtype')
    return pa.float64()


def _write_vectors(job: FitJob, feature: Feature, matrix: Matrix, found: Statistics, usual_type: str) -> None:
    scaling, kind = Scaling.of(job), pa.type_for_alias(feature.options["out_dtype"] or usual_type)
    if scaling.fill is None:
        outcome = "rank lowest" if scaling.curves else "become NaN"
        job.report(found.missing, f"[vector has|vectors have] missing items, which with no imputer {outcome}")
    job.report(found.infinite, f"[vector has|vectors have] items that are infinite as {matrix.rounding}")
    if job.rows.count:
        _check_fits(job, scaling, found, kind)
    job.write(
        feature.name, pa.list_(kind), partial(_vectors, matrix, scaling, kind), width=len(found.present)
    )


def _check_fits(job: FitJob, scaling: Scaling, found: Statistics, kind: pa.DataType) -> None:
    ends = scaling(np.stack([found.span.low, found.span.high]))
    if kind == pa.float32() and (np.abs(ends[np.isfinite(ends)]) > np.finfo(np.float32).max).any():
        raise job.error("gives values too large for float32; set out_dtype to float64")


def _whole(job: FitJob, fill: Array | None) -> int | None:
    if fill is None:
        return None
    limits = np.iinfo(str(job.kind))
    if not limits.min <= fill[0] <= float(limits.max):
        raise job.error(f"holds {job.kind}, which cannot hold the imputed {fill[0]:g}; set out_dtype")
    return min(int(fill[0]), limits.max)


def _integers(column: str, fill: int | None, batch: pa.RecordBatch) -> pa.Array:
    return batch[column] if fill is None else batch[column].fill_null(fill)


def _single(column: str, scaling: Scaling, kind: pa.DataType, batch: pa.RecordBatch) -> pa.Array:
    numbers = values.numbers(batch[column])[0]
    keeps_nulls = numbers.null_count and scaling.fill is None and not scaling.curves
    null = values.flags(numbers.is_null()) if keeps_nulls else None
    return pa.array(scaling(values.floats(numbers)[:, None])[:, 0], mask=null).cast(kind, safe=False)


def _vectors(matrix: Matrix, scaling: Scaling, kind: pa.DataType, batch: pa.RecordBatch) -> pa.Array:
    return values.vectors(scaling(matrix(batch)).astype(f"float{kind.bit_width}", copy=False))


def _filled(matrix: BatchFunction, fill: Array | None, batch: pa.RecordBatch) -> Array:
    return columns.filled(matrix(batch), fill)


def _rank_keys(matrix: BatchFunction, fill: Array | None, batch: pa.RecordBatch) -> pa.Array:
    return pa.array(order.signed_keys(_filled(matrix, fill, batch)[:, 0]))


def _gauss(column: str, count: int, epsilon: float, kind: pa.DataType, batch: pa.RecordBatch) -> pa.Array:
    return pa.array(ranks.gaussian(batch[column].to_numpy(), count, epsilon)).cast(kind, safe=False)


def _gs_processing_entry(job: FitJob, options: Mapping[str, Any], unrounded: Array | None) -> dict[str, Any]:
    """GSProcessing saves a mean before it truncates it."""
    fitted, column, imputer = job.fitted, job.column, options["imputer"]
    fill = unrounded.tolist() if job.as_gs_processing and unrounded is not None else fitted.get("fill")
    kept: dict[str, Any] = {}
    if "low" in fitted:
        kept = {"originalMinValues": fitted["low"], "originalMaxValues": fitted["high"]}
    elif "sums" in fitted:
        kept = {"col_sums": {f"sum({column})": fitted["sums"][0]}}
    return {
        "cols": [column],
        "imputer_model": {
            "imputed_val_dict": {column: fill[0]} if fill else {},
            "imputer_name": "mode" if imputer == "most_frequent" else imputer,
        },
        "normalizer_model": {"norm_name": fitted["normalizer"], "norm_reconstruction": kept},
        "out_dtype": options["out_dtype"] or "float32",
        "transformation_name": "DistNumericalTransformation",
    }
