"""Kernel sources: `.cu` files in the subset that CUDA, HIP and OpenCL share."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

BLOCK = 256  # threads; the same as in types.h
_HERE = Path(__file__).parent


class Source(NamedTuple):
    """One unit of compilation. `body` follows the prelude."""

    name: str
    body: str

    @property
    def text(self) -> str:
        return prelude() + self.body


def type_names() -> str:
    return (_HERE / "types.h").read_text()


@functools.cache
def prelude() -> str:
    rest = [(_HERE / name).read_text() for name in ("prelude.cuh", "atomics.cuh")]
    return "\n".join([type_names(), *rest, ""])


@functools.cache
def source_file(beside: str, name: str) -> Source:
    """The file `name` in the folder of the module whose `__file__` is `beside`."""
    return Source(Path(name).stem, Path(beside).with_name(name).read_text())


def c_type(dtype: Any) -> str:
    """The prelude's name for a NumPy type. Truth values are stored as u8."""
    dtype = np.dtype(dtype)
    return f"{'u' if dtype.kind == 'b' else dtype.kind}{8 * dtype.itemsize}"
