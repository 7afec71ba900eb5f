"""Train, validation and test masks.

A rate split draws each node from its id and the seed, and each edge from its two ends in either order. So no
other row, engine, batch size or thread count changes it.
"""

import functools
import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from ...graph.id_draws import draws
from ...runtime.arrays import Array
from ..engine import BatchFunction
from ..plan import CustomSplit, Label, RateSplit
from . import values
from .interface import ROW
from .passes import FitJob, Fitter, Pass, agreeing
from .summaries import Tally

_PARTS = ("train", "valid", "test")


def fit(job: FitJob, label: Label, unlabelled: BatchFunction | None, seed: int) -> Fitter[None]:
    if not label.masks:
        return
    if isinstance(label.split, RateSplit):
        _by_rate(job, label, label.split, unlabelled, seed)
    else:
        yield from _by_files(job, label, label.split, unlabelled)


@dataclass(frozen=True)
class Draw:
    """Gives the number of each row's split. A row that is unlabelled, or not before `forward`, is in none."""

    hashes: str
    seed: int
    bounds: tuple[float, ...]  # where the draws of each split end
    forward: int
    unlabelled: BatchFunction | None

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        drawn = draws(batch[self.hashes].to_numpy(), self.seed)
        parts = functools.reduce(np.add, ((drawn >= bound).view(np.int8) for bound in self.bounds))
        parts[values.positions(batch) >= self.forward] = len(_PARTS)
        if self.unlabelled:
            parts[self.unlabelled(batch)] = len(_PARTS)
        return pa.array(parts)


def _by_rate(
    job: FitJob, label: Label, split: RateSplit, unlabelled: BatchFunction | None, seed: int
) -> None:
    hashes, parts = job.rows.id_hashes, job.scratch("split")
    forward = job.rows.forward if job.as_gs_processing else job.rows.count  # it splits no flipped copy
    total = math.fsum([*split.rates, split.unused])
    bounds = tuple(math.fsum(split.rates[:count]) / total for count in (1, 2, 3))
    inputs = [hashes, job.column] if unlabelled else [hashes]
    job.rows.add_column(parts, pa.int8(), inputs, Draw(hashes, seed, bounds, forward, unlabelled))
    for index, name in enumerate(label.masks):
        job.write(name, pa.int8(), partial(_is_in, parts, index), role="mask", inputs=(parts,))


def _is_in(parts: str, index: int, batch: pa.RecordBatch) -> pa.Array:
    return pa.array((batch[parts].to_numpy() == index).view(np.int8))


def _by_files(
    job: FitJob, label: Label, split: CustomSplit, unlabelled: BatchFunction | None
) -> Fitter[None]:
    listed = {}
    for part, name, files in zip(_PARTS, label.masks, (split.train, split.val, split.test), strict=True):
        if not files:
            job.write(name, pa.int8(), _nothing, role="mask", inputs=())
            continue
        listed[part] = column = job.scratch(part)
        job.rows.add_listed(column, label, files, either_way=not job.as_gs_processing)
        job.write(name, pa.int8(), partial(_listed, column), role="mask", inputs=(column,))
    if not listed:
        return
    columns = tuple(listed.values())
    inputs = (*columns, job.column) if unlabelled else columns
    sizes, shared, blank = yield Pass(inputs, partial(_summarise, columns, unlabelled, job.rows.forward))
    for part, size in zip(listed, sizes, strict=True):
        if not size:
            job.notice(f"the {part} files list no row of {job.table.type}")
    if shared.count:
        told = f"{shared.count:,} [row is|rows are] in more than one of train, valid and test"
        job.doubt(
            "\n".join([agreeing(shared.count, told), *job.rows.places([row for row, _ in shared.samples])])
        )
    if blank:
        job.notice(agreeing(blank, f"{blank:,} [row|rows] in the split files [has|have] no label"))


def _nothing(batch: pa.RecordBatch) -> pa.Array:
    return pa.array(np.zeros(batch.num_rows, np.int8))


def _listed(column: str, batch: pa.RecordBatch) -> pa.Array:
    return batch[column].is_valid().cast(pa.int8())


def _summarise(
    columns: tuple[str, ...], unlabelled: BatchFunction | None, forward: int, batch: pa.RecordBatch
) -> tuple[Array, Tally, int]:
    masks = np.stack([values.flags(batch[column].is_valid()) for column in columns])
    masks &= values.positions(batch) < forward
    times = masks.sum(axis=0)
    blank = np.count_nonzero(times[unlabelled(batch)]) if unlabelled else 0
    return masks.sum(axis=1), Tally.of(batch, ROW, times > 1, forward), int(blank)
