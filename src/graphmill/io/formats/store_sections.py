"""The store's bytes: a header, checksummed sections and a manifest. See docs/reference/store-format.md."""

import contextlib
import json
import math
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from xxhash import xxh3_64
from xxhash import xxh3_64_intdigest as checksum

from ...errors import InputError, OutputError, file_error
from ...graph.columns import NUMERIC_KINDS, to_arrow_column
from ...graph.ids import is_text
from ...graph.layout import LayoutFault, require, within
from ...graph.mapped import let_go
from ...graph.packed import PackedMatrix
from ...graph.stored import StoredArray, refuse_whole_graph
from ...runtime.arrays import Array, index_dtype
from ...runtime.phases import progress

MAGIC = b"\x89GMILL\r\n"
# A store is written as the oldest version that holds it: 2 added layouts, 3 types, 4 packed columns,
# and 5 the order of the edges.
VERSION = 5
EDGE_ORDER = ("listed_edges", "flipped_edges")
PACKED = "packed"
PIECE = 1 << 22  # bytes under one checksum
_HEADER = struct.Struct("<8sQ")  # magic, version
# NumPy raises SyntaxError for some names of types.
_NONSENSE = (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError, SyntaxError)
_FOOTER = struct.Struct("<QQ8s")  # the manifest's length and checksum, magic
CHECKSUM_FROM_END = 16  # bytes; that of the manifest, which has every other checksum
_ALIGNMENT = 64
_STEP = 1 << 20  # bytes written at once; it divides a piece

Section = dict[str, Any]
Content = Callable[[Section], Array]  # gives a section's bytes, once they have passed their checksums


@dataclass(frozen=True, eq=False)
class CopiedSection:
    """A section of a store that is open under a memory limit. It can only be written to another."""

    section: Section
    data: StoredArray

    def _refuse(self, *_args: Any, **_options: Any) -> NoReturn:
        refuse_whole_graph()

    __array__ = __len__ = __getitem__ = __eq__ = __ne__ = _refuse


@dataclass(frozen=True, eq=False)
class CopiedPacked:
    """Likewise for a packed column, whose parts are such copies."""

    kind: str
    settings: dict[str, Any]
    parts: dict[str, Any]


def is_packed(values: Any) -> bool:
    """Whether a store keeps it packed. A mere view of other matrices is written as its values."""
    return isinstance(values, PackedMatrix | CopiedPacked) and values.kind != "joined"


def _padding(size: int) -> bytes:
    return bytes(-size % _ALIGNMENT)


def _to_arrow_stream(column: Any) -> Array:
    import pyarrow as pa

    table, sink = pa.table({"values": column}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def _encoded(values: Any, name: str) -> tuple[Section, Any]:
    """The start of an array's entry, and its bytes."""
    if isinstance(values, CopiedSection):
        return {
            key: item for key, item in values.section.items() if key in ("encoding", "dtype", "shape")
        }, values.data
    if isinstance(values, StoredArray):
        data = StoredArray(values.checked().file, values.offset, len(values) * values.itemsize, np.uint8)
        return {"encoding": "raw", "dtype": values.dtype.str, "shape": values.shape}, data
    values = np.asarray(values) if isinstance(values, PackedMatrix) else values
    if is_text(values) or values.dtype == object:
        return {"encoding": "arrow"}, _to_arrow_stream(
            values if is_text(values) else to_arrow_column(values, name)
        )
    array = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    return {"encoding": "raw", "dtype": array.dtype.str, "shape": array.shape}, array.reshape(-1).view(
        np.uint8
    )


class Writer:
    def __init__(self, stream: Any, version: int) -> None:
        self._stream, self._offset = stream, _ALIGNMENT
        stream.write(_HEADER.pack(MAGIC, version) + _padding(_HEADER.size))

    def section(self, values: Any, name: str = "") -> Section | None:
        """Write an array, and return its entry in the manifest."""
        if values is None:
            return None
        if is_packed(values):
            parts = {key: self.section(part) for key, part in values.parts.items()}
            return {"encoding": PACKED, "kind": values.kind, "settings": values.settings, "parts": parts}
        (entry, data), checksums = _encoded(values, name), []
        for start in range(0, len(data), PIECE):
            piece = xxh3_64()
            for first in range(start, min(start + PIECE, len(data)), _STEP):
                content = data[first : first + _STEP].data
                self._stream.write(content)
                piece.update(content)
            if isinstance(data, np.ndarray) and len(entry.get("shape", ())) > 1:
                let_go(data[start : start + PIECE])  # mapped features may be larger than memory
            checksums.append(piece.hexdigest())
            progress(f"{(self._offset + start) >> 20:,} MiB")
        self._stream.write(_padding(len(data)))
        offset, self._offset = self._offset, self._offset + len(data) + len(_padding(len(data)))
        return {**entry, "offset": offset, "bytes": len(data), "checksums": checksums}

    def finish(self, path: Path, manifest: dict[str, Any]) -> None:
        try:
            text = json.dumps(manifest).encode()
        except TypeError as error:
            raise OutputError(f"{path}: a step's parameters cannot be stored ({error})") from None
        self._stream.write(text + _FOOTER.pack(len(text), checksum(text), MAGIC))


@contextlib.contextmanager
def explaining_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except LayoutFault as damage:
        raise file_error(path, f"the store is damaged: {damage}") from None
    except _NONSENSE as error:
        raise file_error(path, f"the store is damaged: its manifest makes no sense ({error!r})") from None


def read_manifest(path: Path, data: Any, longest: float = math.inf) -> tuple[dict[str, Any], int]:
    """The manifest, and the offset at which it starts. `data` is the file's bytes, mapped or stored."""
    require(len(data) >= _ALIGNMENT + _FOOTER.size, "it is cut short")
    magic, version = _HEADER.unpack(data[: _HEADER.size].tobytes())
    require(magic == MAGIC and version and not data[_HEADER.size : _ALIGNMENT].any(), "its header is wrong")
    if version > VERSION:
        raise file_error(
            path, f"the store is of version {version}, but this graphmill reads up to {VERSION}; upgrade it"
        )
    length, expected, magic = _FOOTER.unpack(data[-_FOOTER.size :].tobytes())
    require(magic == MAGIC, "it is cut short")
    start = len(data) - _FOOTER.size - length
    require(start >= _ALIGNMENT and length <= longest, "its manifest has changed")
    text = data[start : -_FOOTER.size]
    require(checksum(text.data) == expected, "its manifest has changed")
    manifest = json.loads(text.tobytes())
    has_packed = any(entry["encoding"] == PACKED for entry in _vertex_entries(manifest))
    require(
        all(entry["encoding"] != PACKED for entry in _other_entries(manifest)),
        "something other than a vertex column is packed",
    )
    oldest = 4 if has_packed else 3 if "types" in manifest else 1 + ("layouts" in manifest)
    oldest = 5 if manifest["arrays"].keys() & EDGE_ORDER else oldest
    require(version == oldest and ("layouts" in manifest) == (version > 1), "its header is wrong")
    return manifest, start


def _vertex_entries(manifest: dict[str, Any]) -> list[Section]:
    groups = [manifest["vertex_columns"]]
    if types := manifest.get("types"):
        groups += [entry["columns"] for entry in types["vertices"]]
    return [section for group in groups for section in group.values() if section]


def _other_entries(manifest: dict[str, Any]) -> list[Section]:
    groups = [manifest[key] for key in ("arrays", "edge_columns")]
    groups += [entry["arrays"] for entry in manifest.get("layouts", {}).values()]
    if types := manifest.get("types"):
        groups += [entry["columns"] for entry in types["edges"]]
        groups += [{"ids": entry["ids"]} for entry in types["vertices"]] + [{"rows": types["rows"]}]
    return [section for group in groups for section in group.values() if section]


def sections_in(entry: Section) -> list[Section]:
    if entry["encoding"] != PACKED:
        return [entry]
    return [section for part in entry["parts"].values() for section in sections_in(part)]


def sections_of(manifest: dict[str, Any]) -> Iterable[Section]:
    entries = [*_other_entries(manifest), *_vertex_entries(manifest)]
    return [section for entry in entries for section in sections_in(entry)]


def check_extents(data: Any, manifest: dict[str, Any], end: int) -> None:
    """The sections and their padding must fill the file exactly."""
    offset = _ALIGNMENT
    for section in sorted(sections_of(manifest), key=lambda section: (section["offset"], section["bytes"])):
        size = section["bytes"]
        require(section["offset"] == offset and 0 <= size <= end - offset, "bytes are missing or added")
        require(not data[offset + size : offset + size + len(_padding(size))].any(), "its data has changed")
        offset += size + len(_padding(size))
    require(offset == end, "bytes are missing or added")


def decode(content_of: Content, section: Section | None, rows: int | None) -> Any:
    if section is None:
        return None
    if section["encoding"] == PACKED:
        parts = {name: decode(content_of, part, None) for name, part in section["parts"].items()}
        from .store_kinds import packed_class  # few stores need the kernels that it loads

        packed = packed_class(section["kind"])(section["settings"], parts)
        floats = (part for part in parts.values() if isinstance(part, np.ndarray) and part.dtype.kind == "f")
        require(all(np.isfinite(part).all() for part in floats), "a packed column's scales are not finite")
        require(rows == len(packed) or rows is None, "an array has the wrong length")
        return packed
    content = content_of(section)
    if section["encoding"] == "arrow":
        import pyarrow as pa

        try:
            values = pa.ipc.open_stream(pa.py_buffer(content)).read_all().column(0)
            values.validate(full=True)
        except (pa.ArrowException, OSError) as error:
            raise LayoutFault(str(error)) from None
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    else:
        dtype, shape = np.dtype(section["dtype"]), section["shape"]
        require(
            dtype.kind in NUMERIC_KINDS and math.prod(shape) * dtype.itemsize == len(content),
            "a type is wrong",
        )
        values = content.view(dtype).reshape(shape)
    require(rows in (None, len(values)), "an array has the wrong length")
    return values


def is_vector(values: Any, *dtypes: Any) -> bool:
    return isinstance(values, np.ndarray | StoredArray) and values.ndim == 1 and values.dtype in dtypes


def checked_permutation(values: Any, size: int, what: str) -> Array:
    fault = f"{what} is no permutation"
    require(is_vector(values, index_dtype(size)) and len(values) == size and within(values, size), fault)
    seen = np.zeros(size, np.bool_)
    seen[values] = True
    require(seen.all(), fault)
    return values


def id_section(content: Content, section: Section, rows: int) -> Any:
    ids = decode(content, section, rows)
    is_valid_text = str(getattr(ids, "type", "")) == "large_string" and not ids.null_count
    require(is_valid_text or is_vector(ids, np.int64, np.uint64), "its ids are of a wrong type")
    return ids
