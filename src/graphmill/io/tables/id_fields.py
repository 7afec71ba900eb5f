"""Ids read from text: integers if every one of them is a whole number, and otherwise text."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...graph.columns import EXACT_INTEGERS
from ...graph.ids import IdColumn, is_text
from ...graph.spellings import ANY_MISSING, FLOAT_OF_AN_INTEGER, MISSING
from ...wording import option
from .blocks import TextFile, shown
from .bulk import Column, Extent
from .fields import Fields
from .scanner import EMPTY, INTEGER, PADDED, TEXT

_NOT_AN_INTEGER = r"(?i)[-?.]|nil|n/?a|#[a-z/0]+[!?]?|(grand |sub)?totals?:?|sum|\d+[.,]\d+"
_LONGEST_MISSING = max(map(len, MISSING))
_SPREADSHEET_LOSS = r"\d[.,]\d{1,5}E\+[1-9]\d|#(DIV/0!|NAME\?|NUM!|REF!|VALUE!)"
_LONGEST_LOSS = len("1.23456E+18")


class IdPart(NamedTuple):
    ids: IdColumn
    counts: dict[str, int]  # of each way of spelling
    firsts: dict[str, tuple[int, str]]  # its line and text


def _cure() -> str:
    return f"if it is an id, pass {option('id_type', 'text')}"


def parse_ids(fields: Fields, id_type: str) -> IdPart:
    if id_type == "integer":
        return IdPart(fields.integers("an id"), {}, {})
    ids = fields.text() if id_type == "text" else fields.integers_or_text()
    if not is_text(ids):
        return IdPart(ids, {"integer": len(ids)}, {})
    fields.refuse(fields.kinds == EMPTY, "an id is missing")
    if id_type == "text":
        return IdPart(ids, {}, {})
    is_bare, is_float = fields.kinds == TEXT, np.zeros(len(ids), np.bool_)
    # First letters spare most text the patterns.
    maybe = fields.begin_with(b"Nn#<\\") & is_bare
    if maybe.any() and (maybe := maybe & (fields.lengths() <= _LONGEST_MISSING)).any():
        fields.refuse(maybe & fields.match(ANY_MISSING, ids), f"{{}} stands for a missing id; {_cure()}")
    if (unusual := fields.begin_with(b"-0123456789#") & (fields.kinds >= TEXT)).any():
        if (unusual & (fields.lengths() <= _LONGEST_LOSS)).any():  # which spares hashes and UUIDs
            cause = f"{{}} is what a spreadsheet has left of an id; {_cure()}"
            fields.refuse(fields.match(_SPREADSHEET_LOSS, ids), cause)
        numbers = fields.decimals(".")
        is_float = unusual & (numbers == np.floor(numbers)) & (np.abs(numbers) < EXACT_INTEGERS)
        if is_float.any():
            is_float &= fields.match(FLOAT_OF_AN_INTEGER, ids)
    spellings = {"integer": fields.kinds == INTEGER, "padded": fields.kinds == PADDED, "float": is_float}
    spellings |= {"word": is_bare & ~is_float, "quoted": (fields.kinds > TEXT) & ~is_float}
    if 2 * np.count_nonzero(spellings["word"]) <= len(ids) + 16:
        spellings["marker"] = spellings["word"] & fields.match(_NOT_AN_INTEGER, ids)
    counts = {name: int(np.count_nonzero(marked)) for name, marked in spellings.items()}
    firsts = {name: int(spellings[name].argmax()) for name in ("marker", "word") if counts.get(name)}
    return IdPart(ids, counts, {name: (fields.line(at), fields.spelling(at)) for name, at in firsts.items()})


class IdColumns:
    """Id columns that share one type. A stray word among integers must not turn them to text."""

    def __init__(self, count: int, new_column: Any = Column) -> None:
        self._new_column = new_column
        self.columns = [new_column() for _ in range(count)]
        self._counts: list[Counter[str]] = [Counter() for _ in range(count)]
        self._firsts: list[dict[str, tuple[TextFile, int, str]]] = [{} for _ in range(count)]

    def append(self, parts: list[IdPart], extent: Extent) -> None:
        for column, counts, firsts, part in zip(self.columns, self._counts, self._firsts, parts, strict=True):
            column.append(part.ids)
            counts.update(part.counts)
            for name, (line, text) in part.firsts.items():
                firsts.setdefault(name, (extent.file, extent.first_line + line, text))

    def take(self, in_chunks: bool = False) -> list[IdColumn]:
        return self.checked([column.take(in_chunks) for column in self.settled()])

    def convert(self, index: int, change: Callable[[Any], Any]) -> None:
        before, self.columns[index] = self.columns[index], self._new_column()
        for part in before.parts():
            self.columns[index].append(change(part))

    def settled(self) -> list[Any]:
        """The columns, as integers if some ids are spelled `2.0` or `1e+05` and the rest are integers."""
        total = sum(self._counts, Counter())
        if total["float"] and total.keys() <= {"integer", "float"}:
            self._counts = [Counter() for _ in self.columns]
            for index in range(len(self.columns)):
                self.convert(index, _as_integers)
        return self.columns

    def checked(self, columns: list[IdColumn]) -> list[IdColumn]:
        """`columns` hold all the ids that were appended, each at least once."""
        total = sum(self._counts, Counter())
        if (total["word"] or total["quoted"]) and (unsigned := _as_unsigned(columns)):
            return unsigned
        numbers = total["integer"] + total["float"]
        are_rare = (
            total["word"] <= max(2, numbers // 100) and 3 * total["word"] <= numbers and not total["quoted"]
        )
        for counts, firsts in zip(self._counts, self._firsts, strict=True):
            is_among_numbers = counts["integer"] >= counts["word"]
            if stray := (is_among_numbers and firsts.get("marker")) or (are_rare and firsts.get("word")):
                file, line, text = stray
                if text[0] in "#%":  # the user has said that it is no comment
                    continue
                raise file.error(f"{shown(text)} stands where an integer id should; {_cure()}", line)
        return columns


def _as_integers(column: IdColumn) -> Any:
    if not is_text(column):
        return column
    import pyarrow.compute as pc

    is_plain = pc.match_substring_regex(column, r"^-?\d+$")  # as floats, the largest of these would round
    spelled = pc.if_else(is_plain, "0", column).cast("float64").cast("int64")
    return pc.add(pc.if_else(is_plain, column, "0").cast("int64"), spelled).to_numpy()


def _as_unsigned(columns: list[IdColumn]) -> list[Any]:
    """Integers that only fit in 64 bits without a sign, such as hashes; otherwise nothing."""
    import pyarrow as pa

    result = []
    for column in columns:
        try:
            if is_text(column):
                column[:100].cast(pa.uint64())  # Arrow goes on to the end after a failure
            numbers = (column if is_text(column) else pa.array(column)).cast(pa.uint64())
        except pa.ArrowInvalid:
            return []
        if is_text(column) and not numbers.cast(pa.large_string()).equals(column):
            return []
        result.append(numbers.to_numpy())
    return result
