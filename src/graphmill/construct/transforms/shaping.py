"""The last step of a feature: its columns side by side, in the type that the config asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from ..engine import BatchFunction
from ..plan import Feature
from ..tables.reading import common_type
from . import values
from .interface import Output
from .passes import FitJob

_NARROW = ("float16", "int8")


def widened(feature: Feature) -> Feature:
    """Transformations compute in float32 or float64."""
    if feature.options.get("out_dtype") not in _NARROW:
        return feature
    return replace(feature, options={**feature.options, "out_dtype": "float32"})


def outputs(feature: Feature, jobs: Sequence[FitJob]) -> list[Output]:
    found = [output for job in jobs for output in job.outputs]
    if len(jobs) > 1:
        item, widths = common_type(_item(one.type) for one in found), [one.width for one in found]
        joined = _SideBySide([one.apply for one in found], widths, item)
        inputs = tuple(dict.fromkeys(name for one in found for name in one.inputs))
        found = [replace(found[0], type=pa.list_(item), inputs=inputs, apply=joined, width=sum(widths))]
    if (dtype := feature.options.get("out_dtype")) and (item := pa.type_for_alias(dtype)) != _item(
        found[0].type
    ):
        kind = pa.list_(item) if pa.types.is_list(found[0].type) else item
        return [replace(found[0], type=kind, apply=_Converted(found[0].apply, dtype, feature.where))]
    return found


def _item(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_list(kind) else kind


@dataclass(frozen=True)
class _SideBySide:
    parts: Sequence[BatchFunction]
    widths: Sequence[int]
    item: pa.DataType

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        items, places, start = [], [], 0
        for part, width in zip(self.parts, self.widths, strict=True):
            rows = values.split(part(batch), None)
            lengths, steps = values.lengths(rows)[:, None], np.arange(width)
            places.append(np.where(steps < lengths, start + lengths.cumsum(axis=0) - lengths + steps, -1))
            items.append(rows.flatten().cast(self.item, safe=False))
            start += len(items[-1])
        taken = np.hstack(places).ravel()
        joined = pa.concat_arrays(items).take(pa.array(taken, mask=taken < 0))
        return values.lists(np.full(batch.num_rows, sum(self.widths)), joined)


@dataclass(frozen=True)
class _Converted:
    apply: BatchFunction
    dtype: str
    where: str

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        rows = self.apply(batch)
        items = rows.flatten() if pa.types.is_list(rows.type) else rows
        wide = values.floats(items.fill_null(0))
        with np.errstate(all="ignore"):
            narrow = wide.astype(self.dtype)
        lost = narrow != wide if self.dtype == "int8" else np.isinf(narrow) & np.isfinite(wide)
        if lost.any():
            raise InputError(
                f"{self.where}: {self.dtype} cannot hold {wide[lost][0]:g}; set another out_dtype"
            )
        items = pa.array(narrow, mask=values.flags(pc.is_null(items)))
        return values.with_items(rows, items) if pa.types.is_list(rows.type) else items
