"""`bucket-numerical`: ones in the buckets that a window around the value touches."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...runtime.arrays import Array
from ..plan import Feature
from . import columns, values
from .columns import Matrix
from .passes import Fitter, Job


@dataclass(frozen=True)
class Buckets:
    matrix: Matrix
    fill: Array | None
    low: float
    high: float
    count: int
    window: float

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        numbers = columns.filled(self.matrix(batch), self.fill)
        size = (self.high - self.low) / self.count
        inside = np.clip(numbers, self.low, self.high)
        start, end = np.maximum(inside - self.window / 2, self.low), inside + self.window / 2
        end = np.where(end >= self.high, self.high - size / 10, end)
        with np.errstate(invalid="ignore"):
            first, last = (np.minimum((edge - self.low) // size, self.count - 1) for edge in (start, end))
        for outside, bucket in ((numbers <= self.low, 0), (numbers >= self.high, self.count - 1)):
            first[outside] = last[outside] = bucket
        buckets = np.arange(self.count)
        # A missing value is NaN, which no comparison passes.
        return values.vectors(((first <= buckets) & (buckets <= last)).astype(np.float32))


def fit(job: Job, feature: Feature) -> Fitter[None]:
    job.refuse_lists("a number in each row")
    options, matrix = feature.options, Matrix(job.column)
    found = yield from columns.statistics(job, matrix, sums=options["imputer"] == "mean")
    fill = columns.as_stored((yield from columns.imputed(job, matrix, found, options["imputer"])), job.kind)
    if fill is None:
        job.report(found.missing, "[value is|values are] missing, with no imputer, and in no bucket")
    low, high = options["range"]
    buckets = Buckets(matrix, fill, low, high, options["bucket_cnt"], options["slide_window_size"])
    job.write(feature.name, pa.list_(pa.float32()), buckets, width=buckets.count)
