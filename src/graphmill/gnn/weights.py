"""A model's parameters, handed out by name with their shapes checked, so that none is missed or ignored."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn

import numpy as np

from ..errors import InputError
from ..operators.matrix.operands import aligned, constant, numbers
from ..runtime.arrays import Array
from ..wording import first_few, printable

_MOST_LISTED = 12


def listed(keys: Iterable[str]) -> str:
    return first_few([printable(key) for key in keys], _MOST_LISTED)


class Weights:
    """What a model's `build` reads its parameters from. A key that it never takes is an error.

    Args:
        tensors: Arrays or PyTorch tensors, by key. They are copied as float32, and must be finite.
        model: The model's name, for errors.

    Example:
        >>> weights = gm.gnn.Weights({"lin.weight": np.ones((2, 5)), "lin.bias": np.zeros(2)}, "mine")
        >>> weights.linear("lin.weight").shape, weights.unused()
        ((5, 2), ['lin.bias'])
    """

    def __init__(self, tensors: Mapping[str, Any], model: str) -> None:
        self._model, self._taken = model, set[str]()
        self._tensors: dict[str, Array] = {}
        for key, tensor in tensors.items():
            if not isinstance(key, str):
                raise InputError(f"weights are named by text, not by {key!r}")
            self._tensors[key] = fixed(numbers(tensor, repr(key)))
            if not np.isfinite(self._tensors[key]).all():
                raise InputError(f"{key!r} holds a value that is no finite float32")

    def __contains__(self, key: str) -> bool:
        return key in self._tensors

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def take(self, key: str, *shape: int | None) -> Array:
        """Take an array, and check its shape.

        Args:
            key: Its name.
            *shape: The size of each axis. None stands for any size.

        Returns:
            The array, which is read-only.

        Example:
            >>> gm.gnn.Weights({"bias": [1, 2]}, "mine").take("bias", None).tolist()
            [1.0, 2.0]
        """
        if key not in self:
            self.refuse([key])
        tensor = self._tensors[key]
        fits = tensor.ndim == len(shape) and all(
            size > 0 and wanted in (None, size) for wanted, size in zip(shape, tensor.shape, strict=True)
        )
        if not fits:
            wanted = str(list(shape)).replace("None", "any")
            raise InputError(f"{listed([key])} has the shape {list(tensor.shape)}, but needs {wanted}")
        self._taken.add(key)
        return tensor

    def linear(self, key: str, inputs: int | None = None, outputs: int | None = None) -> Array:
        """Take the weight of a PyTorch `Linear`, which is saved as [outputs, inputs].

        Args:
            key: Its name.
            inputs: The number of inputs that it must have, if that is known.
            outputs: The number of outputs, likewise.

        Returns:
            The weight as `gemm` takes it: [inputs, outputs].

        Example:
            >>> gm.gnn.Weights({"weight": np.ones((2, 5))}, "mine").linear("weight", inputs=5).shape
            (5, 2)
        """
        return fixed(self.take(key, outputs, inputs).T)

    def shape(self, key: str) -> tuple[int, ...]:
        """The shape of that array, which this does not count as taken."""
        return self._tensors[key].shape

    def ignore(self, key: str) -> None:
        """Let that key go unused, if there is one."""
        if key in self:
            self._taken.add(key)

    def unused(self) -> list[str]:
        """The keys that were neither taken nor ignored."""
        return [key for key in self if key not in self._taken]

    def refuse(self, missing: Iterable[str], used: Iterable[str] = (), advice: str = "") -> NoReturn:
        """Raise the error that lists the `missing` keys, and the unused ones that are not among `used`."""
        excused = set(used)
        unused = [key for key in self.unused() if key not in excused]
        parts = [
            f"{kind} keys: {listed(keys)}"
            for kind, keys in [("missing", [*missing]), ("unused", unused)]
            if keys
        ]
        raise InputError(
            "; ".join([f"these are not weights of {self._model}", *parts, *filter(None, [advice])])
        )


def fixed(values: Any) -> Array:
    """An aligned copy in float32, which a device may keep."""
    copy = aligned(1, np.size(values)).reshape(np.shape(values))
    copy[...] = values
    return constant(copy)
