"""`categorical` and `multi-categorical`: a position for each category, and a 1 in those of a row."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...io.chunked.names import OTHER, USUAL_CAP
from ...runtime.arrays import Array
from ..engine import BatchFunction
from ..plan import Feature
from . import values
from .passes import FitJob, Fitter
from .vocabulary import Tokens, Vocabulary, against, census, doubt_respelling, ranked, text_of

MOST_CATEGORIES = 100_000
_MOST_VALUES = 2**31  # of a feature with many categories and no cap: 8 GiB
_NEW_COMPARED = 1000
_NULL_WORDS = ("NaN", "None", "null")


def fit_single(job: FitJob, feature: Feature) -> Fitter[None]:
    job.refuse_lists("one category in each row (multi-categorical takes lists)")
    job.fitted = yield from _fitted(job, partial(text_of, job.column), feature.options, is_single=True)
    vocabulary = _vocabulary(job.fitted)
    names = vocabulary.names
    job.saved = {
        "string_indexer_labels_arrays": [list(names)],
        "cols": [job.column],
        "per_col_label_to_one_hot_idx": {job.column: {name: at for at, name in enumerate(names)}},
        "transformation_name": "DistCategoryTransformation",
    }
    job.write(
        feature.name, pa.list_(pa.float32()), partial(_one_hot, job.column, vocabulary), width=len(names)
    )


def fit_multiple(job: FitJob, feature: Feature) -> Fitter[None]:
    reading = way_of_reading(job, feature.options["trim"])
    tokens = tokens_of(job, feature.options["separator"], reading)
    job.fitted = {**reading, **(yield from _fitted(job, tokens, feature.options, is_single=False))}
    encode = MultiHot(tokens, _vocabulary(job.fitted), "null_words" in reading, "float32")
    job.write(feature.name, pa.list_(pa.float32()), encode, width=len(encode.vocabulary.names))


def way_of_reading(job: FitJob, trim: bool = True) -> dict[str, bool]:
    """GSProcessing keeps the blanks around an item, and takes a sole `None` for a null row."""
    if job.earlier is not None:
        return {key: True for key in ("trim", "null_words") if key in job.earlier}
    if job.as_gs_processing:
        return {"null_words": True}
    return {"trim": True} if trim else {}


def tokens_of(job: FitJob, separator: str | None, reading: Mapping[str, bool]) -> Tokens:
    if job.kind == pa.string() and separator is None:
        raise job.error("is text, so multi-categorical needs a separator")
    return Tokens(job.column, separator, "trim" in reading)


def _vocabulary(fitted: Mapping[str, Any]) -> Vocabulary:
    return Vocabulary(fitted["categories"], fitted.get("other", -1))


def _fitted(
    job: FitJob, strings: BatchFunction, options: Mapping[str, Any], *, is_single: bool
) -> Fitter[Mapping[str, Any]]:
    if given := job.earlier or (options["categories"] and {"categories": options["categories"]}):
        outcome = f"[goes|go] to {OTHER}" if "other" in given else "[gets|get] no position"
        known, new = yield from against(job, strings, _vocabulary(given), _NEW_COMPARED, outcome)
        if job.earlier and is_single:
            doubt_respelling(job, known, new)
        return given
    cap = options["max_categories"] or (USUAL_CAP if job.as_gs_processing else None)
    found = yield from census(job, strings, cap or MOST_CATEGORIES)
    counts, nulls = found.commonest, found.nulls if is_single else 0
    is_pooled = cap is not None and (not found.is_whole or len(counts) + bool(nulls) > cap)
    if cap is None:
        _require_room(job, len(counts), found.is_whole)
    elif is_pooled:
        kept = dict([pair for pair in counts.items() if pair[0] != OTHER][: cap - 1])
        rest = found.total + nulls - sum(kept.values())
        job.notice(
            f'column "{job.column}" has over {cap} categories; '
            f"the {len(kept)} commonest are kept, and {rest:,} other values become {OTHER}"
        )
        counts = ranked({OTHER: rest, **kept}.items()) if is_single else {OTHER: rest, **kept}
    names = sorted(counts) if options["order"] == "name" else list(counts)
    job.is_reordered = names != list(counts)
    return {"categories": names} | ({"other": names.index(OTHER)} if is_pooled else {})


def _require_room(job: FitJob, width: int, is_whole: bool) -> None:
    cure = "set max_categories, the most positions that it may have"
    if not is_whole:
        raise job.error(f"has over {MOST_CATEGORIES:,} categories; {cure}")
    if width > USUAL_CAP and width * job.rows.count > _MOST_VALUES:
        size = 4 * width * job.rows.count / 2**30
        raise job.error(f"has {width:,} categories, which would take {size:,.0f} GiB; {cure}")


def _one_hot(column: str, vocabulary: Vocabulary, batch: pa.RecordBatch) -> pa.Array:
    indices = vocabulary(text_of(column, batch))
    matrix = np.zeros((len(indices), len(vocabulary.names)), np.float32)
    known = np.flatnonzero(indices >= 0)
    matrix[known, indices[known]] = 1
    return values.vectors(matrix)


@dataclass(frozen=True)
class MultiHot:
    tokens: Tokens
    vocabulary: Vocabulary
    has_null_words: bool
    dtype: str

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        rows, items = self.tokens.read(batch)
        indices = self.vocabulary(items)
        known = (indices >= 0) & values.flags(items.is_valid())
        matrix = np.zeros((len(rows), len(self.vocabulary.names)), self.dtype)
        matrix[values.owners(rows)[known], indices[known]] = 1
        return values.vectors(matrix, self._null(rows, items))

    def null_rows(self, batch: pa.RecordBatch) -> Array:
        return self._null(*self.tokens.read(batch))

    def _null(self, rows: pa.Array, items: pa.Array) -> Array:
        null = values.flags(rows.is_null())
        if not self.has_null_words:
            return null
        words = values.any_in_row(rows, values.flags(pc.is_in(items, pa.array(_NULL_WORDS))))
        return null | ((values.lengths(rows) == 1) & words)
