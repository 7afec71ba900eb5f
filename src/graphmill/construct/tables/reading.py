"""From the files that a config names to pieces that an engine can scan."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from ...errors import InputError
from ..engine import Piece
from ..plan import InputTable
from ..storage import Prefix
from . import hdf5, parquet
from .csv import CsvFile
from .files import BOOKKEEPING, LINE_BITS, TableFile
from .json_lines import json_pieces
from .typed import TypedFile


@dataclass(frozen=True)
class Reading:
    pieces: Sequence[Piece]
    schema: pa.Schema


def common_type(types: Iterable[pa.DataType]) -> pa.DataType | None:
    """One that holds them all, such as int64 for int32 and int64."""
    try:
        schemas = [pa.schema([("column", kind)]) for kind in types]
        kind = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None
    # A column with no value at all is saved without a type.
    return {pa.null(): pa.string(), pa.list_(pa.null()): pa.list_(pa.string())}.get(kind, kind)


class Inputs:
    """The files of one build. They are numbered, so that a row can say in one integer where it came from."""

    def __init__(self, prefix: Prefix) -> None:
        self.prefix = prefix
        self.files: list[TableFile] = []
        self._units: list[str] = []

    def place(self, origin: int) -> dict[str, str | int]:
        number, line = divmod(origin, 1 << LINE_BITS)
        return {"file": self.files[number].name, self._units[number]: line}

    def open(self, source: InputTable, columns: Mapping[str, str]) -> Reading:
        """Checks that every file has `columns`, which is {the name in batches: the name in the files}."""
        files = self._find(source)
        if source.format == "parquet":
            return _typed([parquet.describe(file, columns) for file in files], columns)
        if source.format == "hdf5":
            return _typed([hdf5.describe(file, columns) for file in files], columns)
        if source.format == "json":
            parts = json_pieces(files, source, columns)
            return Reading(parts, parts[0].schema)
        pieces = [CsvFile(file, source, columns) for file in files]
        if not sum(piece.has_header() for piece in pieces):  # some parts of a table may well be empty
            raise files[0].error("the file is empty, without even a header")
        return Reading(pieces, pieces[0].schema)

    def _find(self, source: InputTable) -> list[TableFile]:
        names: dict[str, str] = {}  # a file that two patterns match is read once
        for pattern in source.files:
            if not (found := self.prefix.find(pattern)):
                raise InputError(f"{source.where}: no file matches {pattern!r} in {self.prefix}")
            for file in found:
                names.setdefault(os.path.normpath(str(self.prefix / file.name)), file.name)
        files = [TableFile(self.prefix, name, n) for n, name in enumerate(names.values(), len(self.files))]
        self.files += files
        self._units += ["line" if source.format in ("csv", "json") else "row"] * len(files)
        return files


def _typed(files: Sequence[TypedFile], columns: Mapping[str, str]) -> Reading:
    filled = [file for file in files if file.runs]  # an empty part may have any type: pandas says double
    fields = []
    for index, (name, stored_name) in enumerate(columns.items()):
        holders = {file.types[index]: file.file for file in reversed(filled or files)}
        # Only a file with values beyond int64 keeps this type. Text holds them exactly.
        if pa.uint64() in holders and all(map(pa.types.is_integer, holders)):
            kind = pa.string()
        elif (kind := common_type(holders)) is None:
            kinds = " but ".join(f"{kind} in {file}" for kind, file in holders.items())
            raise InputError(f"column {stored_name!r} is {kinds}; give it one type")
        fields.append(pa.field(name, kind))
    schema = pa.schema([*fields, *BOOKKEEPING])
    return Reading([piece for file in files for piece in file.pieces(schema)], schema)
