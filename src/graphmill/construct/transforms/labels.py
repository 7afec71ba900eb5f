"""Label columns: classes, sets of classes, and regression targets."""

import re
from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...runtime.arrays import Array
from ..engine import BatchFunction
from ..plan import Label, RateSplit
from . import categorical, columns, splits, values
from .columns import Matrix
from .noop import Copy
from .passes import FitJob, Fitter
from .vocabulary import Census, Vocabulary, against, census, doubt_respelling, text_of

_MOST_CLASSES = 1_000_000
_NO_CLASS = ("None", "NaN")  # to GSProcessing
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}(\.0)?")
_NEGATIVE = r"^-[1-9][0-9]*(\.0)?$"


def fit(job: FitJob, label: Label, seed: int) -> Fitter[None]:
    unlabelled = None
    if label.column and label.separator is None and label.keep_numbers and pa.types.is_list(job.kind):
        unlabelled = yield from _vectors(job)
    elif label.task == "regression":
        unlabelled = yield from _regression(job)
    elif label.task == "classification":
        unlabelled = yield from (_multiple(job, label) if label.separator else _single(job, label))
    yield from splits.fit(job, label, unlabelled, seed)


def _classes(job: FitJob, strings: BatchFunction, limit: int) -> Fitter[tuple[dict[str, int], Census]]:
    """The count of each class in the order of their numbers, and the census of those that are new."""
    known: dict[str, int] = {}
    if job.earlier is None:
        new = yield from census(job, strings, limit)
    elif "classes" not in job.earlier:
        raise job.error("holds classes, but the earlier build's record lists none for it")
    else:
        earlier = Vocabulary(job.earlier["classes"])
        known, new = yield from against(job, strings, earlier, limit, "[gets|get] the next class numbers")
        doubt_respelling(job, known, new)
    if not new.is_whole:
        raise job.error(f"has over {limit:,} classes; is this a regression?")
    return known | new.commonest, new


def _note_classes(job: FitJob, counts: Mapping[str, int], nulls: int = 0) -> Vocabulary:
    job.fitted = {**job.fitted, "classes": list(counts)}
    job.label_map = {name: index for index, name in enumerate(counts)}
    missing = {"null": counts.get("null", 0) + nulls} if nulls else {}
    job.label_properties = {"VALUE_COUNTS": {**counts, **missing}}
    return Vocabulary(list(counts))


def _single(job: FitJob, label: Label) -> Fitter[BatchFunction | None]:
    """Like its siblings, returns what marks the rows with no label, if there may be any."""
    job.refuse_lists("one class in each row (with a separator, the label takes lists)")
    keeps_numbers = label.keep_numbers if job.earlier is None else "keep_numbers" in job.earlier
    strings = partial(_not_negative if keeps_numbers else text_of, job.column)
    counts, new = yield from _classes(job, strings, _MOST_CLASSES)
    are_numbers = all(map(_WHOLE_NUMBER.fullmatch, counts))
    if keeps_numbers and are_numbers:
        counts, job.fitted = _by_own_numbers(job, counts), {"keep_numbers": True}
    elif keeps_numbers and job.earlier is not None and job.earlier["classes"]:
        raise job.error("had class numbers in the earlier build, but now has other values too")
    elif keeps_numbers:  # GConstruct would stop at names
        strings = partial(text_of, job.column)
        counts, new = yield from _classes(job, strings, _MOST_CLASSES)
    elif are_numbers and job.earlier is None:
        _notice_renumbering(job, counts)
    classes = _note_classes(job, counts, new.nulls)
    job.write(job.column, pa.int64(), partial(_class_of, strings, classes), role="label")
    words = [word for word in _NO_CLASS if word in counts] if job.as_gs_processing else []
    for word in words if isinstance(label.split, RateSplit) else ():
        job.notice(f'rows of class "{word}" count as unlabelled, and are in no split: {counts[word]:,}')
    return partial(_no_class, strings, words) if new.nulls or words else None


def _not_negative(column: str, batch: pa.RecordBatch) -> pa.Array:
    """Where classes keep their numbers, -1 is the usual mark for none."""
    names = text_of(column, batch)
    return pc.if_else(pc.match_substring_regex(names, _NEGATIVE), None, pa.concat_arrays([names]))


def _by_own_numbers(job: FitJob, counts: Mapping[str, int]) -> dict[str, int]:
    names = {int(name.removesuffix(".0")): name for name in counts}
    if len(names) < len(counts):
        raise job.error("spells one class number in two ways, such as 7 and 07; write them alike")
    if max(names, default=0) >= _MOST_CLASSES:
        raise job.error(f"has the class {max(names):,}, but class numbers must be under {_MOST_CLASSES:,}")
    every = (names.get(number, str(number)) for number in range(max(names, default=-1) + 1))
    return {name.removesuffix(".0"): counts.get(name, 0) for name in every}


def _notice_renumbering(job: FitJob, counts: Mapping[str, int]) -> None:
    """A prediction of 0 would otherwise be taken for the user's class 0."""
    if moved := [f"{name} becomes {number}" for number, name in enumerate(counts) if float(name) != number]:
        shown = ", ".join(moved[:3] if len(moved) <= 3 else [*moved[:3], "..."])
        job.notice(f'the classes of "{job.column}" are numbered by falling count: {shown}')


def _class_of(strings: BatchFunction, classes: Vocabulary, batch: pa.RecordBatch) -> pa.Array:
    numbers = classes(strings(batch))
    return pa.array(numbers, pa.int64(), mask=numbers < 0)


def _no_class(strings: BatchFunction, words: list[str], batch: pa.RecordBatch) -> Array:
    return values.flags(pc.is_in(strings(batch), pa.array([None, *words], pa.string())))


def _multiple(job: FitJob, label: Label) -> Fitter[BatchFunction]:
    job.fitted = reading = categorical.way_of_reading(job)
    tokens = categorical.tokens_of(job, label.separator, reading)
    counts, _ = yield from _classes(job, tokens, categorical.MOST_CATEGORIES)
    dtype = "float64" if isinstance(label.split, RateSplit) else "float32"
    encode = categorical.MultiHot(tokens, _note_classes(job, counts), "null_words" in reading, dtype)
    job.write(job.column, pa.list_(pa.type_for_alias(dtype)), encode, width=len(counts), role="label")
    return encode.null_rows


def _vectors(job: FitJob) -> Fitter[BatchFunction]:
    """Labels that are rows of numbers already, such as one 0 or 1 for each class."""
    shortest, width = yield from columns.length_range(job, None)
    if shortest != width or not values.is_number(job.kind.value_type):
        raise job.error("should hold lists of numbers that are all as long; lists of names need a separator")
    job.write(job.column, job.kind, Copy(job.column, job.kind.value_type, True), width=width, role="label")
    return partial(_no_number, Matrix(job.column, width))


def _regression(job: FitJob) -> Fitter[BatchFunction | None]:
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
    return np.count_nonzero(np.isnan(matrix(batch)), axis=1) > 0
