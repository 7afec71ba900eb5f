"""Ids that would become nodes as they are written, but are probably not what the user meant."""

import functools
import re

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from .bad_data import shown, spelled
from .engine import Table
from .keys import with_column
from .tables.files import ORIGIN
from .tables.reading import Inputs

_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)


def _last(batch: pa.RecordBatch) -> tuple[int, str]:
    return batch[0][-1].as_py(), batch[1][-1].as_py() or ""


def refuse_totals(table: Table, column: str, inputs: Inputs) -> None:
    """For a CSV column whose ids become nodes."""
    last = table.fold([ORIGIN, column], _last, max)
    if last and _TOTAL.fullmatch(last[1]):
        place = spelled(inputs.place(last[0]))
        raise InputError(
            f"{place}: {last[1]!r} ends the table; remove a row of totals, or move a node's row up"
        )


def _tidied(drops_zeros: bool, batch: pa.RecordBatch) -> pa.Array:
    """Each id without the `.0` that pandas adds to a column with a gap; null if that changes nothing."""
    tidy = batch[0]
    if drops_zeros or pc.any(pc.ends_with(tidy, ".0")).as_py():
        tidy = pc.replace_substring_regex(tidy, rf"^(-?){'0*' if drops_zeros else ''}(\d+)(?:\.0)?$", r"\1\2")
    return pc.if_else(pc.equal(tidy, batch[0]), None, tidy)


def _least_pair(batch: pa.RecordBatch) -> tuple[str, str]:
    least = batch.sort_by("id")
    return least["id"][0].as_py(), least["tidy"][0].as_py()


def refuse_lookalikes(type_name: str, table: Table, key: str, *, has_numbers: bool) -> None:
    """For the text ids of a type with no table, where a misspelt id makes a node, not a dangling edge."""
    table = table.select({"id": key})
    tidied = functools.partial(_tidied, has_numbers)
    untidy = with_column(table, "tidy", pa.string(), ["id"], tidied).drop_nulls(["tidy"])
    if not untidy.rows:
        return
    twins = untidy.lookup(table.number("twin"), {"tidy": "id"}, {"twin": "twin"}).drop_nulls(["twin"])
    if pair := twins.fold(["id", "tidy"], _least_pair, min):
        more = f" (and {twins.rows - 1:,} more such pairs)" if twins.rows > 1 else ""
        raise InputError(
            f"{type_name}: {shown(pair[0])} and {shown(pair[1])} would be two nodes{more}; write them alike"
        )
