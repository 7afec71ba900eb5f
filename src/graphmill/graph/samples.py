"""The first rows of a table, as evidence of what its columns hold and as something to show in an error."""

import itertools
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, NoReturn

from ..errors import InputError
from ..wording import options, shortened
from .spellings import MISSING, NUMBER, TIME

SAMPLE_ROWS = 500

_MOST_READINGS = 4
_WHOLE = re.compile(r"[+-]?\d+(\.0*)?|-?\d(\.\d+)?e\+\d+", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?", re.ASCII)


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or _DECIMAL_COMMA.fullmatch(cell))


class Column:
    """`cells` are text, and empty where a value is missing. None stands for values that cannot be ids."""

    def __init__(self, index: int, name: str, cells: Sequence[str] | None) -> None:
        self.index, self.name, self.cells = index, name, list(cells or ())
        self._is_opaque = cells is None

    @cached_property
    def values(self) -> set[str]:
        return {cell.removesuffix(".0") for cell in set(self.cells) - {"", *MISSING}}

    @cached_property
    def kind(self) -> Literal["whole", "decimal", "text", "empty", "other"]:
        if not self.values:
            return "other" if self._is_opaque else "empty"
        if "".join(self.values).isdecimal() or all(map(_WHOLE.fullmatch, self.values)):
            return "whole"
        if all(map(_is_number, self.values)):
            return "decimal"
        return "other" if all(TIME.fullmatch(cell) or cell[:1] == "{" for cell in self.values) else "text"

    @property
    def has_numbers(self) -> bool:
        return any(map(_is_number, self.cells))

    @property
    def is_counter(self) -> bool:
        if not (len(self.cells) > 1 and all(cell.isdecimal() and len(cell) < 19 for cell in self.cells)):
            return False
        return all(int(later) - int(cell) == 1 for cell, later in itertools.pairwise(self.cells))

    @property
    def is_unique(self) -> bool:
        return len(self.values) == len(self.cells)

    def has_fewer_values_than(self, *others: "Column", times: int = 2) -> bool:
        return all(times * len(self.values) <= len(other.values) for other in others)


Ends = tuple[Column, Column]


class Sample:
    """A data frame's default names, 0, 1, ..., are labels but say nothing, so `has_names` is false."""

    def __init__(self, names: Sequence[str], cells: Iterable[Sequence[str] | None]) -> None:
        self.names, self.has_names = names, any(name and not name.isdecimal() for name in names)
        self.columns = [Column(at, *named) for at, named in enumerate(zip(names, cells, strict=True))]

    def reading(self, ends: Ends, bipartite: bool = False) -> str:
        """The options that choose these ends."""
        source, target = (
            end.name if end.name and self.names.count(end.name) == 1 else end.index + 1 for end in ends
        )
        more = {"bipartite": True} if bipartite else {}
        return options(source_column=source, target_column=target, **more)

    def stop(self, cause: str, readings: Iterable[str]) -> NoReturn:
        shown = self.columns[:8]
        rows = list(itertools.zip_longest(*(column.cells[:3] for column in shown), fillvalue="..."))
        header = [[column.name for column in shown]] if any(self.names) else []
        lines = [f"{cause}. The table begins:"]
        lines += ["  " + " | ".join(shortened(cell, 30) for cell in row) for row in [*header, *rows]]
        lines += ["Choose with:", *(f"  {one}" for one in list(dict.fromkeys(readings))[:_MOST_READINGS])]
        raise InputError("\n".join(lines))
