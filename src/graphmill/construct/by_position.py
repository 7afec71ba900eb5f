"""An entry with no ids, as GConstruct has them: its row i belongs to row i of its type's table."""

from ..errors import InputError
from .bad_data import Findings
from .engine import Table
from .plan import PlannedTable
from .sources import Opened, value_columns
from .tables.files import ORIGIN

INPUT_ROW = "input_row"  # counted before any row is dropped


def beside(
    owners: Table, rows_read: int, planned: PlannedTable, opened: Opened, table: Table, findings: Findings
) -> Table:
    """`owners` with the entry's columns. They are what is left of `rows_read` rows, and have INPUT_ROW."""
    if table.rows != rows_read:
        raise InputError(
            f"{planned.where} has no ids, so its rows are matched to those of {planned.type} by position; "
            f"but it has {table.rows:,} rows, and that table {rows_read:,}"
        )
    table = findings.usable(planned, opened, table.number(INPUT_ROW), [])
    bring = {name: name for name in (ORIGIN, *value_columns(planned).values())}
    return owners.lookup(table, {INPUT_ROW: INPUT_ROW}, bring)
