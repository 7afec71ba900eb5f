"""A packed matrix as an operand. The kernels read plain `Levels` as they are; any other kind is decoded on
the host, a block of rows at a time.
"""

import re
from typing import Any, TypeGuard

import numpy as np

from ...errors import InputError
from ...graph.packed import PackedMatrix
from ...graph.packed_codes import Levels
from ...runtime.gpu.device import Device, DeviceArray
from ...runtime.gpu.sources import Source, source_file
from ...runtime.phases import notice
from .operands import dense, gpu_source, placed


def is_direct(x: Any) -> TypeGuard[Levels]:
    return isinstance(x, Levels) and x.is_plain


def floats_in(x: Any, rows: int) -> int:
    """What reading that many rows moves, counted in float32s."""
    return rows * x.nbytes // (4 * max(len(x), 1))


def dense_or_packed(values: Any, name: str, shape: tuple[int | None, int | None] = (None, None)) -> Any:
    if not isinstance(values, PackedMatrix):
        return dense(values, name, shape)
    if any(wanted not in (None, size) for wanted, size in zip(shape, values.shape, strict=True)):
        raise InputError(
            f"{name} must have the shape {str(shape).replace('None', 'any')}, not {values.shape}"
        )
    return values


def _as_words(x: Levels) -> Any:
    """As packed.cuh reads it."""
    rows = np.zeros((len(x), 2 + -(-x.codes.shape[1] // 4)), np.float32)
    rows[:, :2] = x.scales
    rows.view(np.uint8)[:, 8 : 8 + x.codes.shape[1]] = x.codes
    return rows


def gpu_operand(device: Device, name: str, x: Any) -> tuple[Source, DeviceArray]:
    """The kernels of `name`.cu that read this `x`, and `x` on the device. A packed one stays there."""
    if not isinstance(x, Levels):
        return gpu_source(name), placed(device, x)
    if device not in x.derived_forms:
        x.derived_forms[device] = device.upload(_as_words(x))
    reader = f"#define BITS {x.bits}\n{source_file(__file__, 'packed.cuh').body}"
    body = re.sub(r"(?m)^KERNEL \w+", rf"\g<0>_{x.bits}_bits", gpu_source(name).body)
    return Source(f"{name}_{x.bits}_bits", reader + body), x.derived_forms[device]


def kernel_in(source: Source, name: str) -> str:
    """Names for packed rows end as their source's does, since an export links them beside the plain."""
    return name + "".join(source.name.partition("_")[1:])


def mention_host(x: PackedMatrix) -> None:
    if not x.derived_forms.get("told"):
        x.derived_forms["told"] = True
        notice("the device cannot read these codes, so the host decodes them, a block of rows at a time")
