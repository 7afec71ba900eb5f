"""Label columns: classes, sets of classes, and regression targets."""

import re
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...runtime.arrays import Array
from ..engine import BatchFunction
from ..plan import Label, RateSplit
from . import categorical, columns, splits, values
from .categorical import Tokens
from .columns import Matrix
from .noop import Copy
from .passes import Fitter, Job

_MOST_CLASSES = 1_000_000
_NO_CLASS = ("None", "NaN")


def fit(job: Job, label: Label, seed: int) -> Fitter[None]:
    unlabelled = None
    if label.task == "regression":
        unlabelled = yield from _regression(job)
    elif label.task == "classification":
        unlabelled = yield from (_multiple(job, label) if label.separator else _single(job, label))
    yield from splits.fit(job, label, unlabelled, seed)


def _single(job: Job, label: Label) -> Fitter[BatchFunction | None]:
    """Like its siblings, returns what marks the rows with no label, if there may be any."""
    job.refuse_lists("one class in each row (with a separator, the label takes lists)")
    found = yield from categorical.census(job, partial(categorical.text_of, job.column), _MOST_CLASSES + 1)
    classes = found.commonest
    if len(classes) > _MOST_CLASSES:
        raise job.error(f"has over {_MOST_CLASSES:,} classes; is this a regression?")
    job.label_map = {name: index for index, name in enumerate(classes)}
    counts = classes | ({"null": classes.get("null", 0) + found.nulls} if found.nulls else {})
    job.label_properties = {"VALUE_COUNTS": counts}
    job.write(
        job.column, pa.int64(), partial(_class_of, job.column, pa.array(classes, pa.string())), role="label"
    )
    _notice_renumbering(job, job.label_map)
    words = [word for word in _NO_CLASS if word in classes]
    for word in words if isinstance(label.split, RateSplit) else ():
        job.notice(f'rows of class "{word}" count as unlabelled, and are in no split: {classes[word]:,}')
    return partial(_no_class, job.column) if found.nulls or words else None


def _notice_renumbering(job: Job, numbers: dict[str, int]) -> None:
    """A prediction of 0 would otherwise be taken for the user's class 0."""
    if all(re.fullmatch(r"[0-9]{1,18}(\.0)?", name) for name in numbers):
        moved = [f"{name} becomes {number}" for name, number in numbers.items() if float(name) != number]
        if moved:
            shown = ", ".join(moved[:3]) + ", ..." * (len(moved) > 3)
            job.notice(f'the classes of "{job.column}" are numbered by falling count: {shown}')


def _class_of(column: str, classes: pa.Array, batch: pa.RecordBatch) -> pa.Array:
    return pc.index_in(categorical.text_of(column, batch), classes).cast(pa.int64())


def _no_class(column: str, batch: pa.RecordBatch) -> Array:
    return values.flags(pc.is_in(categorical.text_of(column, batch), pa.array([None, *_NO_CLASS])))


def _multiple(job: Job, label: Label) -> Fitter[BatchFunction]:
    tokens = Tokens(job.column, label.separator)
    counts = yield from categorical.token_counts(job, tokens)
    job.label_map = {name: index for index, name in enumerate(counts)}
    job.label_properties = {"VALUE_COUNTS": counts}
    dtype = "float64" if isinstance(label.split, RateSplit) else "float32"
    encode = partial(categorical.multi_hot, tokens, tuple(counts), dtype)
    job.write(job.column, pa.list_(pa.type_for_alias(dtype)), encode, width=len(counts), role="label")
    return partial(_no_classes, tokens)


def _no_classes(tokens: Tokens, batch: pa.RecordBatch) -> Array:
    return categorical.null_rows(*tokens.read(batch))


def _regression(job: Job) -> Fitter[BatchFunction | None]:
    job.refuse_lists("a number in each row")
    matrix = Matrix(job.column)
    found = yield from columns.statistics(job, matrix)
    if found.unreadable.count and not found.present.any():
        raise job.error(
            f'has no number, only text such as "{found.unreadable.samples[0][1]}"; is this a classification?'
        )
    job.report(found.infinite, "[label is|labels are] infinite")
    kind = job.kind if values.is_number(job.kind) else pa.float64()
    number = int if pa.types.is_integer(kind) else float
    ends = {"MIN_VALUE": found.span.low[0], "MAX_VALUE": found.span.high[0]}
    job.label_properties = {key: number(end) for key, end in ends.items() if np.isfinite(end)}
    job.write(job.column, kind, Copy(job.column, kind), role="label")
    return partial(_no_number, matrix) if found.present[0] < job.rows.count else None


def _no_number(matrix: Matrix, batch: pa.RecordBatch) -> Array:
    return np.isnan(matrix(batch)[:, 0])
