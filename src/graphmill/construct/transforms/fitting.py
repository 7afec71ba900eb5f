"""All the features and labels of one table, fitted together."""

from collections.abc import Callable

from ..plan import Feature, Label, Table
from ..rows import Rows
from . import buckets, categorical, huggingface, labels, negatives, noop, numerical, passes
from .interface import Fitted
from .passes import Fitter, Job

_FITTERS: dict[str, Callable[[Job, Feature], Fitter[None]]] = {
    "no-op": noop.fit,
    "numerical": numerical.fit_single,
    "multi-numerical": numerical.fit_vector,
    "bucket-numerical": buckets.fit,
    "categorical": categorical.fit_single,
    "multi-categorical": categorical.fit_multiple,
    "huggingface": huggingface.fit,
    "edge_dst_hard_negative": negatives.fit,
}


def fit(table: Table, rows: Rows, seed: int = 0) -> Fitted:
    items: list[Feature | Label] = [*table.features, *table.labels]
    jobs = [Job(table, rows, item.column, item.where, number) for number, item in enumerate(items)]
    features = list(zip(table.features, jobs, strict=False))
    labelled = list(zip(table.labels, jobs[len(features) :], strict=True))
    fitters = [_FITTERS[feature.transformation](job, feature) for feature, job in features]
    passes.run(fitters + [labels.fit(job, label, seed) for label, job in labelled], rows)
    return Fitted(
        table,
        outputs=tuple(output for job in jobs for output in job.outputs),
        # Features of one column find the same faults.
        problems=tuple(dict.fromkeys(problem for job in jobs for problem in job.problems)),
        notices=tuple(notice for job in jobs for notice in job.notices),
        doubts=tuple(doubt for job in jobs for doubt in job.doubts),
        sizes={name: size for job in jobs for name, size in job.sizes.items()},
        saved={feature.name: job.saved for feature, job in features if job.saved is not None},
        label_maps={job.column: job.label_map for job in jobs if job.label_map is not None},
        label_properties={
            job.column: job.label_properties for job in jobs if job.label_properties is not None
        },
    )
