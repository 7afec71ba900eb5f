"""The first rows of each table, read as a build would read them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...io.options import ReadOptions
from ..plan import Source
from ..storage import Prefix
from ..tables.files import FAULT, TableFile
from ..tables.parquet import opened_parquet, plain_type
from ..tables.reading import Inputs
from ..transforms import values
from . import dialect, names
from .dialect import NotATable

SAMPLE_BYTES = 1 << 25


@dataclass(eq=False)
class Column:
    name: str
    values: pa.Array  # with no nulls
    rows: int

    @cached_property
    def distinct(self) -> pa.Array:
        """As text."""
        return values.text(self.values).unique().drop_null()

    @cached_property
    def numbers(self) -> pa.Array | None:
        """Its values, if nearly all are numbers."""
        if pa.types.is_list(self.values.type):
            return None
        numbers = values.numbers(self.values)[0].drop_null()
        return numbers if len(numbers) >= max(0.98 * len(self.values), 1) else None

    @cached_property
    def is_whole(self) -> bool:
        return self.numbers is not None and not pc.match_substring_regex(self.distinct, r"[.]").true_count

    @property
    def may_be_ids(self) -> bool:
        kind = self.values.type
        is_text = kind == pa.string() and (self.numbers is None or self.is_whole)
        return len(self.values) > 0 and (is_text or pa.types.is_integer(kind))

    @property
    def is_unique(self) -> bool:
        return len(self.distinct) == self.rows


@dataclass(eq=False)
class Sample:
    name: str
    base: Prefix
    data: dict[str, Any]  # the config's object of that name
    headings: list[str]
    columns: list[Column] = field(default_factory=list)
    is_complete: bool = True

    @property
    def has_header(self) -> bool:
        return self.headings[0] != "column_1"

    def batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        """The columns are numbered."""
        keys: Any = {key: tuple(item) if isinstance(item, list) else item for key, item in self.data.items()}
        wanted = {str(index): name for index, name in enumerate(columns)}
        for piece in Inputs(self.base).open(Source(**keys, where=self.name), wanted).pieces:
            for block in piece():
                yield block()

    def load(self) -> None:
        folded = [name.casefold() for name in self.headings]
        usable = [name for name in self.headings if name and folded.count(name.casefold()) == 1]
        if not usable:
            raise NotATable("it has no column with a name of its own")
        batches, size = [], 0
        for batch in self.batches(usable):
            batches.append(batch)
            if (size := size + batch.nbytes) > SAMPLE_BYTES:
                self.is_complete = False
                break
        if not sum(map(len, batches)):
            raise NotATable("it has no rows")
        table = pa.Table.from_batches(batches)
        if table[FAULT].null_count < 0.8 * len(table):
            raise NotATable("its rows differ in their number of fields")
        table = table.filter(table[FAULT].is_null())
        arrays = [table[str(index)].combine_chunks() for index in range(len(usable))]
        if self.data["format"] == "csv" and (markers := dialect.null_markers(arrays)):
            self.data["null_values"] = markers
            arrays = [pc.if_else(pc.is_in(array, pa.array(markers)), None, array) for array in arrays]
        self.columns = [
            Column(name, array.drop_null(), len(table)) for name, array in zip(usable, arrays, strict=True)
        ]


def describe(base: Prefix, path: str, options: ReadOptions) -> Sample:
    """A table with no rows loaded yet. `path` is a file, or a folder of parts."""
    files = base.find(path)
    if not files:
        raise NotATable("there is no file in it")
    file, place = TableFile(base, next((one for one in files if one.size), files[0]).name, 0), base / path
    name = place.name.replace(":", "_") if place.is_folder() else names.table_name(place.name)
    name = (
        name
        or Prefix.of(place.local.resolve() if place.local else place).parent.name.replace(":", "_")
        or "table"
    )
    with base.open(file.name) as stream:
        is_parquet = stream.read(4) == b"PAR1"
    if not is_parquet:
        keys, headings = dialect.sniff(file, options)
        return Sample(name, base, {"format": "csv", "files": [path], **keys}, headings)
    with opened_parquet(base / file.name) as reader:
        headings = [one.name for one in reader.schema_arrow if plain_type(one.type) is not None]
    return Sample(name, base, {"format": "parquet", "files": [path]}, headings)
