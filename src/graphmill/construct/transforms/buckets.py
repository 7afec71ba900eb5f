"""`bucket-numerical`: ones in the buckets that a window around the value touches."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...runtime.arrays import Array
from ..plan import Feature
from . import columns, values
from .columns import Matrix
from .passes import FitJob, Fitter


@dataclass(frozen=True)
class Buckets:
    matrix: Matrix
    fill: Array | None
    low: float
    high: float
    count: int
    window: float
    has_window_at_ends: bool

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        numbers = columns.filled(self.matrix(batch), self.fill)
        size = (self.high - self.low) / self.count
        start, end = (np.clip(numbers + side * self.window / 2, self.low, self.high) for side in (-1, 1))
        with np.errstate(invalid="ignore"):
            first, last = (np.minimum((edge - self.low) // size, self.count - 1) for edge in (start, end))
        if not self.has_window_at_ends:
            for outside, bucket in ((numbers <= self.low, 0), (numbers >= self.high, self.count - 1)):
                first[outside] = last[outside] = bucket
        buckets = np.arange(self.count)
        # A missing value is NaN, which no comparison passes.
        return values.vectors(((first <= buckets) & (buckets <= last)).astype(np.float32))


def fit(job: FitJob, feature: Feature) -> Fitter[None]:
    job.refuse_lists("a number in each row")
    options, matrix = feature.options, Matrix(job.column)
    found = yield from columns.statistics(job, matrix, sums=options["imputer"] == "mean")
    if job.earlier is None:
        fill = columns.as_stored(
            (yield from columns.imputed(job, matrix, found, options["imputer"])), job.kind
        )
        job.fitted = {key: options[key] for key in ("range", "bucket_cnt", "slide_window_size")}
        if options["window_at_ends"]:
            job.fitted["window_at_ends"] = True
        if fill is not None:
            job.fitted["fill"] = fill.tolist()
    else:
        job.fitted = job.earlier
    if "fill" not in job.fitted:
        job.report(found.missing, "[value is|values are] missing, with no imputer, and in no bucket")
    (low, high), count, window = (job.fitted[key] for key in ("range", "bucket_cnt", "slide_window_size"))
    buckets = Buckets(matrix, columns.fill_of(job), low, high, count, window, "window_at_ends" in job.fitted)
    job.write(feature.name, pa.list_(pa.float32()), buckets, width=count)
