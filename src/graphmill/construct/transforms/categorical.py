"""`categorical` and `multi-categorical`. Positions go by falling count, and then by code point."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...runtime.arrays import Array
from ..engine import BatchFunction
from ..lookalikes import lookalikes
from ..plan import Feature
from . import values
from .passes import Fitter, Job, Pass
from .summaries import Counts

MOST_CATEGORIES = 100
OTHER = "GSP_CONSTANT_OTHER"
_NULL_WORDS = ("NaN", "None", "null")


class Census(NamedTuple):
    commonest: dict[str, int]  # in order of position
    total: int  # all values, those beyond the commonest too
    nulls: int


def census(job: Job, strings: BatchFunction, limit: int) -> Fitter[Census]:
    counts, total, nulls = yield Pass((job.column,), partial(_count, strings))
    found = counts.found
    if found is None:
        table = job.rows.most_common([job.column], partial(_count_table, strings), limit)
        found = dict(zip(table["key"].to_pylist(), table["count"].to_pylist(), strict=True))
    commonest = dict(_ranked(found.items())[:limit])
    if pair := lookalikes(commonest):
        job.notice(f'{pair} are two values of column "{job.column}"; if they are one, write them alike')
    return Census(commonest, total, nulls)


def _ranked(counts: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    return sorted(counts, key=lambda pair: (-pair[1], pair[0]))


def _count(strings: BatchFunction, batch: pa.RecordBatch) -> tuple[Counts, int, int]:
    found = strings(batch)
    return Counts.of(found), len(found) - found.null_count, found.null_count


def _count_table(strings: BatchFunction, batch: pa.RecordBatch) -> pa.Table:
    pairs = pc.value_counts(strings(batch).drop_null())
    return pa.table({"group": np.zeros(len(pairs), np.int32), "key": pairs.field(0), "count": pairs.field(1)})


def _capped(job: Job, found: Census, rest: int) -> dict[str, int]:
    kept = [pair for pair in found.commonest.items() if pair[0] != OTHER][: MOST_CATEGORIES - 1]
    rest += found.total - sum(count for _, count in kept)
    job.notice(
        f'column "{job.column}" has over {MOST_CATEGORIES} categories; '
        f"the {len(kept)} commonest are kept, and {rest:,} other values become {OTHER}"
    )
    return {OTHER: rest, **dict(kept)}


def text_of(column: str, batch: pa.RecordBatch) -> pa.Array:
    return values.text(batch[column])


def _indices(strings: pa.Array, categories: Sequence[str], otherwise: int) -> Array:
    return pc.index_in(strings, pa.array(categories, pa.string())).fill_null(otherwise).to_numpy()


def _other(categories: Sequence[str]) -> int:
    """Where values outside the list go, or -1."""
    return categories.index(OTHER) if len(categories) >= MOST_CATEGORIES and OTHER in categories else -1


def _one_hot(column: str, categories: tuple[str, ...], batch: pa.RecordBatch) -> pa.Array:
    indices = _indices(text_of(column, batch), categories, _other(categories))
    matrix = np.zeros((len(indices), len(categories)), np.float32)
    known = np.flatnonzero(indices >= 0)
    matrix[known, indices[known]] = 1
    return values.vectors(matrix)


def fit_single(job: Job, feature: Feature) -> Fitter[None]:
    job.refuse_lists("one category in each row (multi-categorical takes lists)")
    if feature.saved:
        job.saved = dict(feature.saved)
        categories = tuple(feature.saved["string_indexer_labels_arrays"][0])
        if unseen := (yield Pass((job.column,), partial(_count_unseen, job.column, categories))):
            outcome = OTHER if _other(categories) >= 0 else "zeros"
            job.notice(
                f'values of column "{job.column}" that are no saved category become {outcome}: {unseen:,}'
            )
    else:
        found = yield from census(job, partial(text_of, job.column), MOST_CATEGORIES + 1)
        categories = tuple(found.commonest)
        if len(categories) + bool(found.nulls) > MOST_CATEGORIES:
            categories = tuple(dict(_ranked(_capped(job, found, found.nulls).items())))
        job.saved = {
            "string_indexer_labels_arrays": [list(categories)],
            "cols": [job.column],
            "per_col_label_to_one_hot_idx": {job.column: {name: at for at, name in enumerate(categories)}},
            "transformation_name": "DistCategoryTransformation",
        }
    job.write(
        feature.name, pa.list_(pa.float32()), partial(_one_hot, job.column, categories), width=len(categories)
    )


def _count_unseen(column: str, categories: tuple[str, ...], batch: pa.RecordBatch) -> int:
    return int(np.count_nonzero(_indices(text_of(column, batch).drop_null(), categories, -1) < 0))


@dataclass(frozen=True)
class Tokens:
    column: str
    separator: str | None

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        return self.read(batch)[1]

    def read(self, batch: pa.RecordBatch) -> tuple[pa.Array, pa.Array]:
        """The lists, and all their items as text."""
        rows = values.split(batch[self.column], self.separator)
        return rows, values.text(rows.flatten())


def null_rows(rows: pa.Array, tokens: pa.Array) -> Array:
    """Those that are null, or hold only a word for null."""
    words = values.any_in_row(rows, values.flags(pc.is_in(tokens, pa.array(_NULL_WORDS))))
    return values.flags(rows.is_null()) | ((values.lengths(rows) == 1) & words)


def multi_hot(tokens: Tokens, categories: tuple[str, ...], dtype: str, batch: pa.RecordBatch) -> pa.Array:
    rows, items = tokens.read(batch)
    indices = _indices(items, categories, _other(categories))
    known = (indices >= 0) & values.flags(items.is_valid())
    matrix = np.zeros((len(rows), len(categories)), dtype)
    matrix[values.owners(rows)[known], indices[known]] = 1
    return values.vectors(matrix, null_rows(rows, items))


def token_counts(job: Job, tokens: Tokens) -> Fitter[dict[str, int]]:
    """In order of position."""
    if job.kind == pa.string() and tokens.separator is None:
        raise job.error("is text, so multi-categorical needs a separator")
    found = yield from census(job, tokens, MOST_CATEGORIES + 1)
    return _capped(job, found, 0) if len(found.commonest) > MOST_CATEGORIES else found.commonest


def fit_multiple(job: Job, feature: Feature) -> Fitter[None]:
    tokens = Tokens(job.column, feature.options["separator"])
    categories = tuple((yield from token_counts(job, tokens)))
    encode = partial(multi_hot, tokens, categories, "float32")
    job.write(feature.name, pa.list_(pa.float32()), encode, width=len(categories))
