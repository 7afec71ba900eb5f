"""All the features and labels of one table, fitted together."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ..plan import Feature, Label, PlannedTable, RateSplit
from ..rows import Rows
from . import buckets, categorical, huggingface, labels, negatives, noop, numerical, passes, shaping
from .interface import Fitted, Output
from .passes import FitJob, Fitter

_FITTERS: dict[str, Callable[[FitJob, Feature], Fitter[None]]] = {
    "no-op": noop.fit,
    "numerical": numerical.fit,
    "multi-numerical": numerical.fit,
    "bucket-numerical": buckets.fit,
    "categorical": categorical.fit_single,
    "multi-categorical": categorical.fit_multiple,
    "huggingface": huggingface.fit,
    "edge_dst_hard_negative": negatives.fit,
}


def fit(table: PlannedTable, rows: Rows, seed: int = 0, *, as_gs_processing: bool = False) -> Fitted:
    numbers = itertools.count()

    def job(column: str, where: str, earlier: Mapping[str, Any] | None) -> FitJob:
        return FitJob(table, rows, column, where, next(numbers), earlier, as_gs_processing)

    # A feature of several columns has a job for each.
    features = [
        (one, [job(name, one.where, earlier) for name, earlier in _parts(one)]) for one in table.features
    ]
    labelled = [(label, job(label.column, label.where, label.earlier)) for label in table.labels]
    fitters = [
        _FITTERS[one.transformation](job, shaping.widened(one)) for one, own in features for job in own
    ]
    passes.run(fitters + [labels.fit(job, label, seed) for label, job in labelled], rows)
    named = [(one.name, job) for one, own in features for job in own] + [(j.column, j) for _, j in labelled]
    jobs, outputs = [job for _, job in named], {one.name: shaping.outputs(one, own) for one, own in features}
    written = [*itertools.chain(*outputs.values()), *(out for _, job in labelled for out in job.outputs)]
    sizes: dict[str, int] = {}
    for one, own in features:
        widths = {output.name: output.width for output in outputs[one.name]}
        sizes |= widths | own[0].sizes | widths
    return Fitted(
        table,
        outputs=tuple(written),
        # Features of one column find the same faults.
        problems=tuple(dict.fromkeys(problem for job in jobs for problem in job.problems)),
        notices=tuple(dict.fromkeys(notice for job in jobs for notice in job.notices)),
        doubts=tuple(doubt for job in jobs for doubt in job.doubts),
        new_values={name: job.new_values for name, job in named if job.new_values is not None},
        sizes=sizes,
        saved={one.name: own[0].saved for one, own in features if len(own) == 1 and own[0].saved},
        label_maps={job.column: job.label_map for job in jobs if job.label_map is not None},
        label_properties={
            job.column: job.label_properties for job in jobs if job.label_properties is not None
        },
        record={
            "features": {one.name: _feature_record(one, own, outputs[one.name]) for one, own in features},
            "labels": {label.name: _label_record(label, job) for label, job in labelled if label.name},
        },
    )


def _parts(feature: Feature) -> Iterator[tuple[str, Mapping[str, Any] | None]]:
    """Each column, with what the earlier build fitted on it."""
    if feature.earlier is None:
        return zip(feature.columns, itertools.repeat(None))
    return zip(feature.columns, feature.earlier.get("parts", [feature.earlier]), strict=True)


def _feature_record(feature: Feature, jobs: Sequence[FitJob], outputs: Sequence[Output]) -> dict[str, Any]:
    width = outputs[0].width
    if feature.earlier_width not in (None, width) and jobs[0].rows.count:
        column = replace(jobs[0], column='", "'.join(feature.columns))
        raise column.error(f"gives {width} numbers, but gave {feature.earlier_width} in the earlier build")
    return {
        "columns": list(feature.columns),
        "transformation": feature.transformation,
        "options": {key: value for key, value in feature.options.items() if key != "hard_node_mapping_dict"},
        "fitted": jobs[0].fitted if len(jobs) == 1 else {"parts": [job.fitted for job in jobs]},
        "width": width,
        "outputs": [output.name for output in outputs],
        "reordered": any(job.is_reordered for job in jobs),
    }


def _label_record(label: Label, job: FitJob) -> dict[str, Any]:
    split = label.split
    return {
        "columns": [label.column] if label.column else [],
        "task": label.task,
        "options": {"separator": label.separator},
        "fitted": job.fitted,
        "masks": list(label.masks),
        "split": {"rates": split.rates} if isinstance(split, RateSplit) else {"files": asdict(split)},
    }
