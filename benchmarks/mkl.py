"""MKL's sparse product, called directly: the wrappers on PyPI convert the matrix anew for each product."""

import ctypes
import functools
import weakref
from importlib import metadata

import torch

_PLAIN, _GENERAL, _ROW_MAJOR, _GNU_THREADS, _MANY_CALLS = 10, 20, 101, 3, 1000


class _Description(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ("type", "mode", "diagonal")]


@functools.cache
def library():
    """None where the package `mkl` is not installed."""
    try:
        path = next(file for file in metadata.files("mkl") if file.name.startswith("libmkl_rt.so")).locate()
    except (metadata.PackageNotFoundError, StopIteration):
        return None
    # It shares PyTorch's threads; with its own, each side's idle ones would spin beside the other's.
    ctypes.CDLL("libgomp.so.1", ctypes.RTLD_GLOBAL)
    mkl = ctypes.CDLL(str(path))
    mkl.MKL_Set_Threading_Layer(_GNU_THREADS)
    return mkl


def _call(name, *args):
    pointers = (ctypes.c_void_p(one.data_ptr()) if isinstance(one, torch.Tensor) else one for one in args)
    status = getattr(library(), f"mkl_sparse_{name}")(*pointers)
    assert status == 0, f"mkl_sparse_{name} returned {status}"


class Matrix:
    """Over tensors of int32, int32 and float32. With a `width`, MKL first optimises for such products."""

    def __init__(self, shape, offsets, columns, values, width=0):
        self._rows, self._held, self._handle = shape[0], (offsets, columns, values), ctypes.c_void_p()
        _call("s_create_csr", ctypes.byref(self._handle), 0, *shape, offsets, offsets[1:], columns, values)
        weakref.finalize(self, _call, "destroy", self._handle).atexit = False
        if width:
            _call("set_mm_hint", self._handle, _PLAIN, _Description(_GENERAL), _ROW_MAJOR, width, _MANY_CALLS)
            _call("optimize", self._handle)

    def times(self, x, onto=None):
        """`onto`, if given, has the product added to it."""
        width, out = x.shape[1], torch.empty(self._rows, x.shape[1]) if onto is None else onto
        factor, kept = ctypes.c_float(1), ctypes.c_float(onto is not None)
        matrix = self._handle, _Description(_GENERAL), _ROW_MAJOR
        _call("s_mm", _PLAIN, factor, *matrix, x.contiguous(), width, width, kept, out, width)
        return out
