"""Train, validation and test masks.

A rate split draws each row from a hash of the seed, the type, the label and the row's position (the
SplitMix64 generator of Steele, Lea and Flood, 2014), so no engine, batch size or thread count changes it.
"""

import hashlib
import json
import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from ...runtime.arrays import Array
from ..engine import BatchFunction
from ..plan import CustomSplit, Label, RateSplit
from . import values
from .passes import Fitter, Job, Pass, agreeing

_PARTS = ("train", "valid", "test")


def fit(job: Job, label: Label, unlabelled: BatchFunction | None, seed: int) -> Fitter[None]:
    if isinstance(label.split, RateSplit):
        _by_rate(job, label, label.split, unlabelled, seed)
    else:
        yield from _by_files(job, label, label.split, unlabelled)


@dataclass(frozen=True)
class Draw:
    """Marks the labelled rows before `forward` whose draw lies in [low, high)."""

    key: int
    low: float
    high: float
    forward: int
    unlabelled: BatchFunction | None

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        rows = values.positions(batch)
        draws = _uniform(self.key, rows)
        chosen = (self.low <= draws) & (draws < self.high) & (rows < self.forward)
        if self.unlabelled:
            chosen &= ~self.unlabelled(batch)
        return pa.array(chosen.view(np.int8))


def _uniform(key: int, rows: Array) -> Array:
    state = rows.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(key)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    state ^= state >> np.uint64(31)
    return (state >> np.uint64(11)) * 2.0**-53


def _by_rate(job: Job, label: Label, split: RateSplit, unlabelled: BatchFunction | None, seed: int) -> None:
    # Link prediction has no column, so its first mask tells two such tasks apart.
    identity = json.dumps([int(seed), job.table.type, label.column or label.masks[0]])
    key = int.from_bytes(hashlib.blake2b(identity.encode(), digest_size=8).digest())
    rates = split.train, split.val, split.test
    bounds = [math.fsum(rates[:count]) / math.fsum(rates) for count in range(4)]
    for index, name in enumerate(label.masks):
        draw = Draw(key, bounds[index], bounds[index + 1], job.rows.forward, unlabelled)
        job.write(name, pa.int8(), draw, role="mask", inputs=(job.column,) if unlabelled else ())


def _by_files(job: Job, label: Label, split: CustomSplit, unlabelled: BatchFunction | None) -> Fitter[None]:
    listed = {}
    for part, name, files in zip(_PARTS, label.masks, (split.train, split.val, split.test), strict=True):
        if not files:
            job.write(name, pa.int8(), _nothing, role="mask", inputs=())
            continue
        listed[part] = column = job.scratch(part)
        job.rows.add_listed(column, files, split.columns)
        job.write(name, pa.int8(), partial(_listed, column), role="mask", inputs=(column,))
    if not listed:
        return
    columns = tuple(listed.values())
    inputs = (*columns, job.column) if unlabelled else columns
    sizes, shared, blank = yield Pass(inputs, partial(_summarise, columns, unlabelled, job.rows.forward))
    for part, size in zip(listed, sizes, strict=True):
        if not size:
            job.notice(f"the {part} files list no row of {job.table.type}")
    if shared:
        job.doubt(agreeing(shared, f"{shared:,} [row is|rows are] in more than one of train, valid and test"))
    if blank:
        job.notice(agreeing(blank, f"{blank:,} [row|rows] in the split files [has|have] no label"))


def _nothing(batch: pa.RecordBatch) -> pa.Array:
    return pa.array(np.zeros(batch.num_rows, np.int8))


def _listed(column: str, batch: pa.RecordBatch) -> pa.Array:
    return batch[column].is_valid().cast(pa.int8())


def _summarise(
    columns: tuple[str, ...], unlabelled: BatchFunction | None, forward: int, batch: pa.RecordBatch
) -> tuple[Array, int, int]:
    masks = np.stack([values.flags(batch[column].is_valid()) for column in columns])
    masks &= values.positions(batch) < forward
    times = masks.sum(axis=0)
    blank = np.count_nonzero(times[unlabelled(batch)]) if unlabelled else 0
    return masks.sum(axis=1), int(np.count_nonzero(times > 1)), int(blank)
