"""The values of a column that get a position, as categories or as classes."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...runtime.arrays import Array
from ...wording import first_few, option
from ..engine import BatchFunction
from ..lookalikes import folded, lookalikes
from . import values
from .passes import FitJob, Fitter, Pass, agreeing
from .summaries import Counts

_BLANKS = " \t"
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)(?:\.0)?")


def _spellings(name: str) -> tuple[str, ...]:
    """What other programs write for the same value. pandas adds `.0` as soon as a column has a gap."""
    if whole := _WHOLE_NUMBER.fullmatch(name):
        return whole[1], f"{whole[1]}.0"
    return (name.lower(), name.title(), name.upper()) if name.lower() in ("true", "false") else (name,)


class Vocabulary:
    """Gives each string's position. Those that it lacks, and nulls, go to `other`, or -1 for nowhere."""

    def __init__(self, names: Sequence[str], other: int = -1) -> None:
        self.names, self.other = tuple(names), other
        # A name may have blanks around it, which a CSV file's values have lost.
        positions = {one: at for at, name in enumerate(names) for one in _spellings(name.strip(_BLANKS))}
        positions |= {name: at for at, name in enumerate(names)}
        self._spellings = pa.array(positions, pa.string())
        self._positions = np.array([*positions.values(), -1])

    def known(self, strings: pa.Array) -> Array:
        return self._positions[pc.index_in(strings, self._spellings).fill_null(-1).to_numpy()]

    def __call__(self, strings: pa.Array) -> Array:
        positions = self.known(strings)
        return positions if self.other < 0 else np.where(positions < 0, self.other, positions)


@dataclass(frozen=True)
class Tokens:
    column: str
    separator: str | None
    trims: bool = False

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        return self.read(batch)[1]

    def read(self, batch: pa.RecordBatch) -> tuple[pa.Array, pa.Array]:
        """The lists, and all their items as text."""
        rows = values.split(batch[self.column], self.separator)
        items = rows.flatten()
        is_cut_text = batch[self.column].type == pa.string()
        return rows, values.text(pc.ascii_trim(items, _BLANKS) if self.trims and is_cut_text else items)


def text_of(column: str, batch: pa.RecordBatch) -> pa.Array:
    return values.text(batch[column])


class Census(NamedTuple):
    commonest: dict[str, int]  # by falling count, and then by code point
    total: int  # all values, those beyond the commonest too
    nulls: int
    is_whole: bool  # whether `commonest` has every value


def census(job: FitJob, strings: BatchFunction, limit: int) -> Fitter[Census]:
    counts, total, nulls = yield Pass((job.column,), partial(_count, strings))
    found = counts.found
    if found is None:
        table = job.rows.most_common([job.column], partial(_count_table, strings), limit + 1)
        found = dict(zip(table["key"].to_pylist(), table["count"].to_pylist(), strict=True))
    commonest = ranked(found.items() if job.as_gs_processing else _spelled_alike(found))
    if pair := lookalikes(list(commonest)[:limit]):
        job.notice(f'{pair} are two values of column "{job.column}"; if they are one, write them alike')
    is_whole = len(commonest) <= limit and sum(commonest.values()) == total
    return Census(dict(list(commonest.items())[:limit]), total, nulls, is_whole)


def ranked(counts: Iterable[tuple[str, int]]) -> dict[str, int]:
    return dict(sorted(counts, key=lambda pair: (-pair[1], pair[0])))


def _spelled_alike(counts: Mapping[str, int]) -> Iterable[tuple[str, int]]:
    merged: Counter[str] = Counter()
    for name, count in counts.items():
        merged[next((one for one in _spellings(name) if one in counts), name)] += count
    return merged.items()


def _count(strings: BatchFunction, batch: pa.RecordBatch) -> tuple[Counts, int, int]:
    found = strings(batch)
    return Counts.of(found), len(found) - found.null_count, found.null_count


def _count_table(strings: BatchFunction, batch: pa.RecordBatch) -> pa.Table:
    pairs = pc.value_counts(strings(batch).drop_null())
    return pa.table({"group": np.zeros(len(pairs), np.int32), "key": pairs.field(0), "count": pairs.field(1)})


def against(
    job: FitJob, strings: BatchFunction, vocabulary: Vocabulary, limit: int, outcome: str
) -> Fitter[tuple[dict[str, int], Census]]:
    """How often each of its names occurs, and the census of the values that it lacks."""
    counts = yield Pass((job.column,), partial(_count_known, strings, vocabulary))
    known = dict(zip(vocabulary.names, counts.tolist(), strict=True))
    new = yield from census(job, partial(_unknown, strings, vocabulary), limit)
    job.new_values = new.total
    if new.total:
        state = "new" if vocabulary.other < 0 else "new or rare"
        noun, verb = (
            agreeing(new.total, text) for text in ("[value|values]", f"[is|are] {state}, and {outcome}")
        )
        commonest = first_few([*map(ascii, new.commonest)], 3)
        job.notice(f'{new.total:,} {noun} of column "{job.column}" {verb}: {commonest}')
    return known, new


def doubt_respelling(job: FitJob, known: Mapping[str, int], new: Census) -> None:
    gone = {folded(name): name for name, count in known.items() if not count}
    trimmed = (one for one in gone.values() if known.get(one.strip(_BLANKS)))
    if "csv" in job.table.formats and (was := next(trimmed, None)):
        job.doubt(
            f'column "{job.column}" now has only {was.strip(_BLANKS)!a}, but the earlier build kept {was!a} '
            f"apart from it; build without {option('like')} and train again"
        )
    if name := next((name for name in new.commonest if folded(name) in gone), None):
        was = gone[folded(name)]
        job.doubt(
            f'column "{job.column}" has {name!a} where the earlier build had {was!a}; write it as before'
        )


def _count_known(strings: BatchFunction, vocabulary: Vocabulary, batch: pa.RecordBatch) -> Array:
    return np.bincount(vocabulary.known(strings(batch)) + 1, minlength=len(vocabulary.names) + 1)[1:]


def _unknown(strings: BatchFunction, vocabulary: Vocabulary, batch: pa.RecordBatch) -> pa.Array:
    found = strings(batch)
    return found.filter(vocabulary.known(found) < 0)
