"""The first rows of each table, read as a build would read them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...graph.spellings import TIME
from ...io.options import ReadOptions
from ...wording import first_few
from ..plan import InputTable
from ..storage import Prefix
from ..tables.csv import with_decimal_points
from ..tables.files import FAULT, TableFile
from ..tables.parquet import opened_parquet
from ..tables.reading import Inputs, common_type
from ..tables.typed import plain_type
from ..transforms import values
from . import dialect, names
from .dialect import NotATable

SAMPLE_BYTES = 1 << 25
_PROBES = 20_000
BY_VALUES = ("null_values", "decimal_commas")  # lists to which each file of an entry adds


def as_ids(cells: pa.Array) -> pa.Array:
    """Text, in which `1.0` is `1`, as it is to a build."""
    ids = values.text(cells)
    if pc.match_substring(ids, ".0").true_count:
        return pc.replace_substring_regex(ids, r"^(-?[0-9]+)\.0+$", r"\1")
    return ids


@dataclass(eq=False)
class Column:
    table: "Sample"
    name: str
    cells: pa.Array
    later_ids: pa.Array | None = None  # those beyond the sample that another column holds

    @property
    def heading(self) -> str:
        """Its name, if that is the user's."""
        return self.name if self.table.has_header else ""

    @cached_property
    def values(self) -> pa.Array:
        return self.cells.drop_null()

    @property
    def is_list(self) -> bool:
        return bool(pa.types.is_list(self.cells.type))

    @cached_property
    def ids(self) -> pa.Array:
        """Each row's value, spelled as an id."""
        return pa.nulls(len(self.cells), pa.string()) if self.is_list else as_ids(self.cells)

    @cached_property
    def distinct(self) -> pa.Array:
        return self.ids.unique().drop_null()

    @property
    def probes(self) -> pa.Array:
        """The distinct values that are looked for in other columns."""
        return self.distinct[:_PROBES]

    @cached_property
    def numbers(self) -> pa.Array | None:
        """Its values, if nearly all are numbers."""
        if self.is_list:
            return None
        numbers = values.numbers(self.values)[0].drop_null()
        return numbers if len(numbers) >= max(0.98 * len(self.values), 1) else None

    @cached_property
    def is_whole(self) -> bool:
        return self.numbers is not None and not pc.match_substring(self.distinct, ".").true_count

    @cached_property
    def has_times(self) -> bool:
        return len(self.distinct) > 0 and all(map(TIME.fullmatch, self.distinct[:100].to_pylist()))

    @property
    def may_be_ids(self) -> bool:
        is_text = self.cells.type == pa.string() and self.numbers is None and not self.has_times
        return len(self.distinct) > 0 and (is_text or (self.is_whole and self.cells.type != pa.bool_()))

    @property
    def is_unique(self) -> bool:
        return len(self.distinct) == len(self.cells)

    @cached_property
    def meets_by_chance(self) -> bool:
        """Most small numbers, and most letters, are among such ids without meaning them."""
        if self.numbers is None:
            return pc.max(pc.utf8_length(self.distinct)).as_py() == 1
        span = pc.max(self.numbers).as_py() - pc.min(self.numbers).as_py()
        return not (self.table.is_complete and span > 10 * len(self.distinct))

    def among(self, ids: pa.Array) -> pa.Array:
        """Those of `ids` that it holds."""
        own = self.distinct if self.later_ids is None else pa.concat_arrays([self.distinct, self.later_ids])
        return own.filter(pc.is_in(own, ids)).unique()

    def share_in(self, other: "Column") -> float:
        return len(other.among(self.probes)) / max(len(self.probes), 1)

    def beside(self, key: "Column", other_key: "Column") -> pa.Array:
        """Its `ids`, by its own table's `key`, in the rows of another table."""
        return self.ids if key is other_key else self.ids.take(pc.index_in(other_key.ids, key.ids))


@dataclass(eq=False)
class Sample:
    name: str
    base: Prefix
    data: dict[str, Any]  # the config's object of that name
    headings: list[str]
    unusable: list[str] = field(default_factory=list)  # columns that a build cannot read
    columns: list[Column] = field(default_factory=list)
    is_complete: bool = True
    rows: int = 0
    malformed: int = 0

    @property
    def has_header(self) -> bool:
        return self.headings[0] != "column_1"

    @property
    def title(self) -> str:
        return first_few(self.data["files"], 3)

    @property
    def dialect(self) -> dict[str, Any]:
        """What files must share to be read by one entry."""
        return {key: value for key, value in self.data.items() if key not in ("files", *BY_VALUES)}

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name == name), None)

    def look_further(self, columns: list[Column], wanted: pa.Array) -> None:
        """Finds the `wanted` ids in the rows of these columns that the sample lacks."""
        found: list[list[pa.Array]] = [[] for _ in columns]
        for batch in self.batches([column.name for column in columns]):
            for index, parts in enumerate(found):
                ids = as_ids(batch[str(index)])
                parts.append(ids.filter(pc.is_in(ids, wanted)))
        for column, parts in zip(columns, found, strict=True):
            column.later_ids = pa.concat_arrays(parts).unique()

    def batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        """The columns are numbered."""
        keys: Any = {key: tuple(item) if isinstance(item, list) else item for key, item in self.data.items()}
        wanted = {str(index): name for index, name in enumerate(columns)}
        for piece in Inputs(self.base).open(InputTable(**keys, where=self.name), wanted).pieces:
            for parse in piece():
                yield parse()

    def load(self) -> None:
        uses = Counter(name.casefold() for name in self.headings)
        usable = [name for name in self.headings if name and uses[name.casefold()] == 1]
        self.unusable += [name for name in self.headings if name and uses[name.casefold()] > 1]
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
        self.rows, self.malformed = table[FAULT].null_count, len(table) - table[FAULT].null_count
        table = table.filter(table[FAULT].is_null())
        arrays = [table[str(index)].combine_chunks() for index in range(len(usable))]
        for index, name in enumerate(usable if self.data["format"] == "csv" else ()):
            may_list_items = names.is_label(name) or names.holds_ids(name)
            if not may_list_items and dialect.has_decimal_commas(arrays[index]):
                self.data.setdefault("decimal_commas", []).append(name)
                arrays[index] = with_decimal_points(arrays[index])
        if self.data["format"] == "csv" and (markers := dialect.null_markers(arrays)):
            self.data["null_values"] = markers
            arrays = [pc.if_else(pc.is_in(array, pa.array(markers)), None, array) for array in arrays]
        self.columns = [Column(self, name, array) for name, array in zip(usable, arrays, strict=True)]


def stacked(columns: Sequence[Column]) -> Column:
    """The rows of one column in several tables."""
    if len(columns) == 1:
        return columns[0]
    kind = common_type(column.cells.type for column in columns) or pa.string()
    cells = pa.concat_arrays([column.cells.cast(kind) for column in columns])
    return Column(columns[0].table, columns[0].name, cells)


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
    if not is_parquet and (found := dialect.json_keys(file, options)) is not None:
        return _typed(name, base, {"format": "json", "files": [path]}, found)
    if not is_parquet:
        keys, headings = dialect.sniff(file, options)
        return Sample(name, base, {"format": "csv", "files": [path], **keys}, headings)
    with opened_parquet(base / file.name) as reader:
        is_plain = {one.name: plain_type(one.type) is not None for one in reader.schema_arrow}
    return _typed(name, base, {"format": "parquet", "files": [path]}, is_plain)


def _typed(name: str, base: Prefix, data: dict[str, Any], is_plain: dict[str, bool]) -> Sample:
    nested = [heading for heading in is_plain if not is_plain[heading]]
    return Sample(name, base, data, [heading for heading in is_plain if is_plain[heading]], nested)
