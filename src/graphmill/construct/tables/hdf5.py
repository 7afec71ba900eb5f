"""HDF5 files, with a dataset for each column. One of two dimensions is a column of lists."""

import contextlib
import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ...errors import GraphmillError
from ...runtime.extras import require
from .files import TableFile, find_column
from .typed import BATCH_BYTES, BATCH_ROWS, PIECE_BYTES, TypedFile, plain_type

_TEXT_BYTES = 256  # a guess at a string whose length is not fixed


@contextlib.contextmanager
def _opened(file: TableFile) -> Iterator[Any]:
    h5py = require("h5py", "hdf5")
    with file.open("rb") as stream:
        try:
            with h5py.File(stream, "r") as root:
                yield root
        except GraphmillError:
            raise
        except (OSError, KeyError, OverflowError, RuntimeError, TypeError, ValueError) as error:
            raise file.error(f"cannot be read as HDF5 ({error})") from None


def _links(root: Any) -> dict[str, Any]:
    """By path. The walk goes only through the file's own groups."""
    links: dict[str, Any] = {}
    root.visititems_links(links.__setitem__)
    return links


def _dataset(file: TableFile, root: Any, name: str, link: Any) -> Any:
    h5py = require("h5py", "hdf5")
    if not isinstance(link, h5py.HardLink):
        raise file.error(f"{name!r} is a link, which is not followed; name the dataset itself")
    dataset = root[name]
    if not isinstance(dataset, h5py.Dataset):
        raise file.error(f"{name!r} is not a dataset; name one inside it, as '{name}/NAME'")
    if dataset.external or dataset.is_virtual:
        raise file.error(f"dataset {name!r} keeps its values in other files; store them in this one")
    if dataset.ndim not in (1, 2):
        raise file.error(f"dataset {name!r} has {dataset.ndim} dimensions, and a column has 1 or 2")
    return dataset


def _is_text(dtype: Any) -> bool:
    return require("h5py", "hdf5").check_string_dtype(dtype) is not None


def _column_type(file: TableFile, name: str, dataset: Any, batch_rows: int) -> pa.DataType:
    dtype = dataset.dtype
    if _is_text(dtype):
        item = pa.string()
    elif dtype.kind in "biuf" and dtype.itemsize <= 8:
        item = pa.from_numpy_dtype(dtype.newbyteorder("="))
    else:
        raise file.error(f"dataset {name!r} holds {dtype}; use numbers or text")
    if dataset.ndim == 2:
        return plain_type(pa.list_(item))
    batches = (dataset[start : start + batch_rows] for start in range(0, len(dataset), batch_rows))
    is_unsigned = item == pa.uint64() and any(batch.max() >= 2**63 for batch in batches)
    return item if is_unsigned else plain_type(item)


def _row_bytes(dataset: Any) -> int:
    item_bytes = _TEXT_BYTES if dataset.dtype.hasobject else dataset.dtype.itemsize
    return item_bytes * math.prod(dataset.shape[1:])


def describe(file: TableFile, columns: Mapping[str, str]) -> TypedFile:
    with _opened(file) as root:
        links = _links(root)
        paths = list(links)
        names = tuple(paths[find_column(file, name.lstrip("/"), paths)] for name in columns.values())
        datasets = {name: _dataset(file, root, name, links[name]) for name in names}
        lengths = {len(dataset): name for name, dataset in datasets.items()}
        if len(lengths) > 1:
            found = ", ".join(f"{name!r} has {rows:,}" for rows, name in lengths.items())
            raise file.error(f"its datasets differ in their number of rows: {found}")
        row_bytes = max(1, sum(map(_row_bytes, datasets.values())))
        step = min(BATCH_ROWS, BATCH_BYTES // row_bytes + 1)
        types = tuple(_column_type(file, name, datasets[name], step) for name in names)
    rows, piece = max(lengths, default=0), PIECE_BYTES // row_bytes + 1
    runs = [range(start, min(start + piece, rows), step) for start in range(0, rows, piece)]
    return TypedFile(file, names, types, [functools.partial(_read, file, names, run) for run in runs])


def _read(file: TableFile, names: Sequence[str], run: range) -> Iterator[tuple[int, pa.RecordBatch]]:
    """`run` goes in steps of a batch."""
    with _opened(file) as root:
        datasets = {name: root[name] for name in names}
        for start in run:
            rows = slice(start, min(start + run.step, run.stop))
            yield start, pa.record_batch({name: _column(one[rows]) for name, one in datasets.items()})


def _column(values: Any) -> pa.Array:
    flat = values.reshape(-1)
    if flat.dtype.kind in "SO":
        items = pa.array(flat.tolist(), pa.binary())
    else:
        items = pa.array(flat.astype(flat.dtype.newbyteorder("="), copy=False))
    if values.ndim == 1:
        return items
    return pa.ListArray.from_arrays(np.arange(len(values) + 1, dtype=np.int32) * values.shape[1], items)
