"""What a kernel does to a row before it stores it, so that none of this takes a pass of its own:

out[i] = activation(scale[i] * row + add_factor * add[i] + bias)
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...runtime.arrays import Array
from ...runtime.checks import one_of
from ...runtime.gpu.device import Device, DeviceArray
from ...runtime.jit import helper
from ...runtime.parallel import parallel
from ...runtime.vectors import add_scaled, decay, load, rectified, scaled, store
from .operands import Dense, dense, flat, placed
from .packed import dense_or_packed

_SLOPES = {"none": 1.0, "relu": 0.0, "leaky_relu": 0.01}
_CURVES = ("elu", "gelu", "sigmoid", "silu", "tanh")  # numbered from 1, here and in finish.cuh
_ELU, _GELU, _SIGMOID, _SILU, _TANH = range(1, 6)
ACTIVATIONS = (*_SLOPES, *_CURVES)
_ONE, _HALF, _NEAR_ZERO = np.float32(1), np.float32(0.5), np.float32(-0.01)


class Finish(NamedTuple):
    scale: Dense | None
    add: Dense | None
    add_factor: float
    bias: Dense | None
    slope: float
    curve: int

    @property
    def is_idle(self) -> bool:
        return self.scale is self.add is self.bias is None and self.slope == 1 and not self.curve

    def of_rows(self, first: int, count: int) -> "Finish":
        """For a block of the rows. On the host only."""
        scale, add = (None if part is None else np.asarray(part)[first : first + count] for part in self[:2])
        return self._replace(scale=scale, add=add)

    def for_cpu(self) -> tuple[Any, ...]:
        """`store_row` takes these. A curve is left to `apply_curve`."""
        return flat(self.scale), flat(self.add), flat(self.bias), self.add_factor, self.slope

    def for_gpu(self, device: Device) -> tuple[Any, ...]:
        """The arguments of FINISH_PARAMETERS."""
        arrays = self.scale, self.add, self.bias
        present = sum((array is not None) << bit for bit, array in enumerate(arrays))
        numbers = np.int32(present), np.float32(self.add_factor), np.float32(self.slope), np.int32(self.curve)
        return *(placed(device, array) for array in arrays), *numbers

    def apply_curve(self, out: Array) -> Array:
        if self.curve:
            _bend_all(out.size, out.reshape(-1), self.curve)
        return out


def finish_of(
    rows: int,
    width: int,
    *,
    scale: Any = None,
    add: Any = None,
    add_factor: float = 1.0,
    bias: Any = None,
    activation: str | float = "none",
) -> Finish:
    """`activation` is a name, or the slope of a leaky ReLU."""
    if isinstance(activation, int | float):
        slope, curve = float(activation), 0
    else:
        slope = _SLOPES.get(one_of("activation", activation, ACTIVATIONS), 1.0)
        curve = _CURVES.index(activation) + 1 if activation in _CURVES else 0
    return Finish(
        None if scale is None else dense(scale, "scale", (rows,)),
        None if add is None else dense(add, "add", (rows, width)),
        float(add_factor),
        None if bias is None else dense(bias, "bias", (width,)),
        slope,
        curve,
    )


def for_rows(finish: dict[str, Any], shape: tuple[int, int], first: int, count: int) -> dict[str, Any]:
    """The keywords for a block of a result of that shape. Of a packed `add`, only those rows are decoded."""
    shapes: dict[str, Any] = {"scale": shape[:1], "add": shape}
    whole = {
        key: dense_or_packed(finish[key], key, shapes[key]) for key in shapes if finish.get(key) is not None
    }
    on_host = {key: np.asarray(one) if isinstance(one, DeviceArray) else one for key, one in whole.items()}
    return finish | {key: one[first : first + count] for key, one in on_host.items()}


@helper
def finished(vector: Any, row: int, add_at: int, column: int, count: int, finish: Any) -> Any:
    scale, add, bias, add_factor, slope = finish
    if len(scale):
        vector = scaled(vector, scale[row])
    if len(add):
        vector = add_scaled(vector, load(vector, add, add_at, count), add_factor)
    if len(bias):
        vector = add_scaled(vector, load(vector, bias, column, count), 1.0)
    return vector if slope == 1 else rectified(vector, slope)


@helper
def store_row(vector: Any, out: Array, width: int, row: int, column: int, count: int, finish: Any) -> None:
    at = row * width + column
    store(finished(vector, row, at, column, count, finish), out, at, count)


@helper
def _sigmoid(value: float) -> Any:
    small = decay(-abs(value))
    return (small if value < 0 else _ONE) / (_ONE + small)


@helper
def bend(start: int, stop: int, values: Array, curve: int) -> None:
    if curve == _ELU:
        for index in range(start, stop):
            value = values[index]
            near = value + value * value * _HALF  # where subtracting 1 would lose every digit
            below = decay(-abs(value)) - _ONE if value < _NEAR_ZERO else near
            values[index] = below if value < 0 else value
    elif curve == _GELU:
        for index in range(start, stop):
            values[index] *= 0.5 + 0.5 * math.erf(values[index] * 0.5**0.5)
    elif curve == _TANH:
        for index in range(start, stop):
            values[index] = math.tanh(values[index])
    else:
        for index in range(start, stop):
            values[index] = _sigmoid(values[index]) * (values[index] if curve == _SILU else _ONE)


_bend_all = parallel(bend.py_func)
