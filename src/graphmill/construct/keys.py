"""Raw ids as join keys: int64 for numeric Parquet columns, and otherwise text exactly as written."""

from collections.abc import Iterable
from functools import partial, reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from .engine import BatchFunction, Table
from .transforms.values import is_number, with_items

_WHOLE_NUMBER = r"^\s*(?:\+|(?P<sign>-))?0*(?P<digits>\d{1,19})(?:\.0*)?\s*$"


def key_type(stored: pa.DataType, what: str) -> pa.DataType:
    """Floats count as integers, since that is how pandas saves integers with a gap."""
    if is_number(stored):
        return pa.int64()
    if pa.types.is_string(stored):
        return stored
    raise InputError(f"{what} is {stored}, but ids must be integers or text")


def as_keys(ids: pa.Array, kind: pa.DataType, what: str) -> pa.Array:
    """Text that is no whole number gives a null int64, which matches nothing."""
    if pa.types.is_list(ids.type):
        return with_items(ids, as_keys(ids.flatten(), kind, what))
    if pa.types.is_floating(ids.type):
        return _from_floats(ids, what).cast(kind)
    if pa.types.is_string(ids.type) and kind == pa.int64():
        return _from_text(ids)
    return ids.cast(kind)


def _from_floats(ids: pa.Array, what: str) -> pa.Array:
    exact = float(2 ** (53 if ids.type == pa.float64() else 24))
    ids = pc.if_else(pc.is_nan(ids), None, ids)
    wrong = ids.filter(pc.or_(pc.not_equal(pc.floor(ids), ids), pc.greater_equal(pc.abs(ids), exact)))
    if len(wrong):
        raise InputError(f"{what} holds {wrong[0].as_py()!r}, which is no exact id; store integers or text")
    return ids.cast(pa.int64())


def tidied(ids: pa.Array) -> pa.Array:
    """Text ids with whole numbers as people write them: pandas adds `.0`, and R writes `1e+05`."""
    data = bytes(ids.buffers()[2] or b"")
    if b"." not in data and b"+" not in data:  # far quicker than to look at each
        return ids
    ids = pc.replace_substring_regex(ids, r"^(-?\d+)\.0+$", r"\1")
    is_power = pc.match_substring_regex(ids, r"^-?\d(\.\d+)?e\+(0\d|1[0-4])$")
    numbers = pc.if_else(is_power, pa.concat_arrays([ids]), None).cast(pa.float64())
    whole = pc.if_else(pc.equal(pc.floor(numbers), numbers), numbers, None)
    return pc.coalesce(whole.cast(pa.int64()).cast(pa.string()), ids)


def _from_text(ids: pa.Array) -> pa.Array:
    is_short = pc.less(pc.binary_length(ids), 19)
    if pc.all(pc.and_(pc.ascii_is_decimal(ids), is_short)).as_py():
        return ids.cast(pa.int64())
    sign, digits = pc.extract_regex(tidied(ids), _WHOLE_NUMBER).flatten()
    wide = pa.decimal128(19)
    numbers = pc.binary_join_element_wise(sign, digits, "").cast(wide)
    low, high = pa.array([str(-(2**63)), str(2**63 - 1)]).cast(wide)
    fits = pc.and_(pc.greater_equal(numbers, low), pc.less_equal(numbers, high))
    return pc.if_else(fits, numbers, None).cast(pa.int64())


def one_array(values: Any) -> pa.Array:
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else pa.array(values)


def _one_column(schema: pa.Schema, function: BatchFunction, batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch([one_array(function(batch)).cast(schema.types[0])], schema=schema)


def with_column(
    table: Table, name: str, kind: pa.DataType, columns: list[str], function: BatchFunction
) -> Table:
    """Adds the array that `function` makes of each batch of `columns`."""
    added = pa.schema([(name, kind)])
    return table.derive(columns, partial(_one_column, added, function), added)


def _keys(kind: pa.DataType, what: str, batch: pa.RecordBatch) -> pa.Array:
    return as_keys(batch[0], kind, what)


def chained(tables: Iterable[Table]) -> Table:
    return reduce(lambda first, second: first.followed_by(second), tables)


def with_only(table: Table, *names: str) -> Table:
    return table.select({name: name for name in names})


def with_copies(table: Table, copies: dict[str, str]) -> Table:
    return table.select({**{name: name for name in table.schema.names}, **copies})


def with_keys(table: Table, name: str, column: str, kind: pa.DataType, what: str) -> Table:
    """Adds `column` as keys of `kind`, or as lists of them."""
    stored = table.schema.field(column).type
    added = pa.list_(kind) if pa.types.is_list(stored) else kind
    if stored == added:
        return with_copies(table, {name: column})
    return with_column(table, name, added, [column], partial(_keys, kind, what))


def _ones(batch: pa.RecordBatch) -> pa.RecordBatch:
    batch = batch.drop_null()
    return batch.append_column("count", pa.repeat(1, batch.num_rows))


def distinct(table: Table, keys: list[str]) -> Table:
    """Each value of `keys` that has no null, with its `count`, in no particular order."""
    schema = pa.schema([*(table.schema.field(key) for key in keys), ("count", pa.int64())])
    return table.sum_by(keys, _ones, schema)
