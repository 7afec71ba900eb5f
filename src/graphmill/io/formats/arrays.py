"""Arrays that NumPy and SciPy saved, checked before they are used. Nothing is ever unpickled."""

import contextlib
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError, file_error
from ..compression import seekable

_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, OSError, EOFError, RuntimeError, OverflowError),
    *(MemoryError, SyntaxError, zipfile.BadZipFile, zlib.error, tokenize.TokenError),
)


@contextlib.contextmanager
def explained(path: Path, kind: str) -> Iterator[None]:
    """Any failure inside becomes an error that names the file."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except _DAMAGE as error:
        raise file_error(path, f"not a readable {kind} ({error})") from None


class _Archive(np.lib.npyio.NpzFile):
    def __getitem__(self, key: str) -> Any:
        """NumPy gives a member with no array header as its bytes, which as a flag would pass for true."""
        if not isinstance(member := super().__getitem__(key), np.ndarray):
            raise InputError(f"its member {key!r} is not a NumPy array")
        return member


def open_npz(path: Path) -> Any:
    return _Archive(seekable(path), allow_pickle=False)


def load_sparse(path: Path) -> Any:
    """What `scipy.sparse.save_npz` wrote. SciPy's own routines would trust its indices."""
    from scipy import sparse

    with open_npz(path) as archive:
        if "format" not in archive or "shape" not in archive:
            found = ", ".join(archive.files[:5]) or "nothing"
            raise InputError(f"expected a SciPy sparse matrix, but it has {found}; save a dense one as .npy")
    matrix = sparse.load_npz(seekable(path))
    if matrix.format in ("csr", "csc", "bsr"):
        if (np.diff(matrix.indptr.astype(np.int64)) < 0).any():
            raise InputError("the sparse matrix's offsets do not rise")
        matrix.check_format(full_check=True)
    return matrix
