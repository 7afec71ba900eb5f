"""The fields of one block of lines, as numbers, ids or text."""

from itertools import pairwise
from typing import Any

import numpy as np

from ...graph.columns import EXACT_INTEGERS
from ...graph.spellings import GROUPED_NUMBER, NUMBER
from ...runtime.arrays import Array, index_dtype
from ...wording import counted, option
from . import scanner
from .blocks import Line, shown
from .decimals import parse_decimals
from .scanner import EMPTY, INTEGER, PADDED, TEXT_WITH_QUOTES, Buffers, Dialect


class BadLine(Exception):
    """A fault at a line of a block, counted from 0. The block's reader knows where the block began."""

    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = int(line), cause


class Undecodable(BadLine):
    """Its cause is the field."""


class Block:
    """A scanned block. Its arrays are views of `buffers`, and last until those are used again."""

    def __init__(self, data: bytes, dialect: Dialect, width: int = 0, buffers: Buffers | None = None) -> None:
        self.data, self._width, self.dialect = data, width, dialect
        self.buffers = buffers or Buffers.for_bytes(len(data))
        stop, count, rows, self.line_count, self._comment_count, self.bits = scanner.scan(
            np.frombuffer(data, np.uint8), dialect.rules, width, self.buffers
        )
        self.row_ends, self.row_lines = self.buffers.row_ends[:rows], self.buffers.row_lines[:rows]
        self.field_count = int(self.row_ends[-1]) if rows else 0
        self.is_plain = data.isascii() and b"\0" not in data  # so that no field's text needs a check
        self.fault = None
        if stop != scanner.FINISHED:
            found = count - self.field_count
            cause = {
                scanner.WRONG_WIDTH: f"expected {counted(width, 'field')} but found {found}",
                scanner.OPEN_QUOTE: "a quote is never closed",
                scanner.TEXT_AFTER_QUOTE: "text follows a closing quote",
            }[stop]
            line = data.splitlines()[self.line_count].decode(errors="replace")
            self.fault = BadLine(self.line_count, f"{cause}: {shown(line)}")

    def __len__(self) -> int:
        return len(self.row_ends)

    def column(self, index: int) -> "Fields":
        return Fields(self, slice(index, self.field_count, self._width))

    def fields(self, chosen: Array | None = None) -> "Fields":
        return Fields(self, slice(self.field_count) if chosen is None else chosen)

    def comments(self) -> list[Line]:
        """Their numbers count from the block's start."""
        lines = self.data.splitlines(keepends=True) if self._comment_count else []
        return [Line(at, 0, lines[at]) for at in self.buffers.row_lines[::-1][: self._comment_count].tolist()]

    def rows(self) -> list[list[str]]:
        """For a sample. Bytes that do not decode are lone surrogates."""
        kinds, starts, ends = (part[: self.field_count] for part in self.buffers[1:4])
        data, spans = self.data, zip(starts.tolist(), ends.tolist(), strict=True)
        texts = [data[start:end].decode("utf-8", "surrogateescape") for start, end in spans]
        for field in (kinds == TEXT_WITH_QUOTES).nonzero()[0]:
            texts[field] = texts[field].replace('""', '"')
        return [texts[first:last] for first, last in pairwise([0, *self.row_ends.tolist()])]

    def row_lengths(self) -> Array:
        return np.diff(self.row_ends, prepend=0)


class Fields:
    """Some of a block's fields. Each conversion returns arrays of its own."""

    def __init__(self, block: Block, chosen: slice | Array) -> None:
        self._block, self._chosen = block, chosen
        self.values, kinds, self._starts, self._ends = (part[chosen] for part in block.buffers[:4])
        self.kinds = np.ascontiguousarray(kinds)  # which NumPy compares far more quickly
        self._worst = self.kinds.max(initial=INTEGER)

    def __len__(self) -> int:
        return len(self.kinds)

    def _indices(self) -> Array:
        return np.arange(self._block.field_count)[self._chosen]

    def line(self, index: int) -> int:
        chosen = self._chosen
        field = range(self._block.field_count)[chosen][index] if isinstance(chosen, slice) else chosen[index]
        return int(self._block.row_lines[self._block.row_ends.searchsorted(np.int32(field), "right")])

    def _spans(self) -> tuple[Array, Array]:
        """As kernels take them, with no gaps. Integers never need that."""
        self._starts, self._ends = np.ascontiguousarray(self._starts), np.ascontiguousarray(self._ends)
        return self._starts, self._ends

    def lengths(self) -> Array:
        return self._ends - self._starts

    def spelling(self, index: int) -> str:
        return self._block.data[self._starts[index] : self._ends[index]].decode(errors="replace")

    def refuse(self, wrong: Array, cause: str) -> None:
        """Raise for the first field that is `wrong`; `{}` in `cause` stands for it."""
        if wrong.any():
            index = int(wrong.argmax())
            raise BadLine(self.line(index), cause.replace("{}", shown(self.spelling(index))))

    def require_letter(self, letter: str, cause: str) -> None:
        self.refuse(~self.begin_with((letter + letter.upper()).encode()) | (self.lengths() != 1), cause)

    def begin_with(self, letters: bytes) -> Array:
        starts = np.zeros(256, np.bool_)
        starts[list(letters)] = True
        found = np.empty(len(self), np.bool_)
        scanner.look_up_first_bytes(
            np.frombuffer(self._block.data, np.uint8), self._spans()[0], starts, found
        )
        return found

    def match(self, pattern: str, text: Any = None) -> Array:
        """`text` spares making it again."""
        import pyarrow.compute as pc

        found = pc.match_substring_regex(self.text() if text is None else text, f"^({pattern})$").cast("int8")
        return np.frombuffer(found.buffers()[1] or b"", np.bool_, len(self))

    def decimals(self, mark: str) -> Array:
        """NaN for whatever is not a plain decimal number."""
        return parse_decimals(self._block.data, *self._spans(), mark)

    def integers(self, what: str) -> Array:
        """Whole numbers, which may be spelled as NumPy and pandas spell them: 7.0, 7e+00."""
        if self._worst <= PADDED and 0 <= self._block.bits < 2**31:
            return self.values.astype(np.int32)
        values = self.values.copy()
        if self._worst > PADDED:
            spelled = self.kinds > PADDED
            numbers = self.decimals(".")
            is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < EXACT_INTEGERS)
            self.refuse(spelled & ~is_whole, f"{what} must be a 64-bit integer, not {{}}")
            values[spelled] = numbers[spelled]
        fits = values.min(initial=0) >= -(2**31) and values.max(initial=0) < 2**31
        return values.astype(np.int32) if fits else values

    def positions(self, what: str, count: int) -> Array:
        """Numbers from 1 to `count`, less one."""
        numbers = self.integers(what)
        if numbers.min(initial=1) < 1 or int(numbers.max(initial=0)) > count:
            self.refuse((numbers < 1) | (numbers > count), f"{what} {{}} is outside 1..{count}")
        return (numbers - 1).astype(index_dtype(count), copy=False)

    def integers_or_text(self) -> Any:
        """An empty field is null."""
        return self.integers("") if self._worst == INTEGER else self.text(self.kinds != EMPTY)

    def floats(self, what: str, decimal: str | None = None) -> Array:
        decimal = decimal or "."
        if self._worst <= PADDED:
            numbers = self.values.astype(np.float64)
        else:
            self.refuse(self.kinds == EMPTY, f"{what} is missing")
            numbers = self.decimals(decimal)
            if (unusual := np.isnan(numbers)).any():
                rest = self._block.fields(self._indices()[unusual])
                numbers[unusual] = rest._parse_floats(what, decimal)
                self.refuse(np.isnan(numbers), f"{what} is {{}}, which is not a number")
            numbers += 0.0  # -0 becomes 0, as it does in a block of integers
        if self.kinds.min(initial=EMPTY) <= PADDED and np.abs(numbers).max() >= EXACT_INTEGERS:
            rounded = (self.kinds <= PADDED) & (np.abs(self.values) > EXACT_INTEGERS)
            self.refuse(rounded, f"{what} {{}} is beyond 2^53 and would be rounded")
        return numbers

    def _parse_floats(self, what: str, decimal: str) -> Array:
        import pyarrow as pa

        offsets, data = self._bytes()
        if decimal == ",":
            points, commas = data == ord("."), data == ord(",")
            data[points], data[commas] = ord(","), ord(".")  # so that a point is an error, not a guess
        for _ in range(2):
            try:
                parsed = _arrow_text(offsets, data).cast(pa.float64())
                return np.frombuffer(parsed.buffers()[1], np.float64, len(parsed))
            except (pa.ArrowInvalid, UnicodeError):
                data[data | 0x20 == ord("d")] = ord("e")  # Fortran's exponent
        swapped = str.maketrans(".,", ",." if decimal == "," else ".,")
        spellings = [self.spelling(index) for index in range(len(self))]
        index = next(
            (i for i, text in enumerate(spellings) if not NUMBER.fullmatch(text.translate(swapped))), 0
        )
        hint = ""
        if NUMBER.fullmatch(spellings[index].replace(",", ".")):
            hint = f"; if that is a decimal mark, pass {option('decimal', '.' if decimal == ',' else ',')}"
        elif GROUPED_NUMBER.fullmatch(spellings[index]):
            hint = "; thousands separators are not read"
        raise BadLine(self.line(index), f"{what} {shown(spellings[index])} is not a number{hint}")

    def _bytes(self) -> tuple[Array, Array]:
        import pyarrow as pa

        # Arrow's allocator hands out many blocks of this size with fewer page faults than NumPy's.
        offsets = np.frombuffer(pa.allocate_buffer(8 * (len(self) + 1)), np.int64)
        scanner.add_up_spans(*self._spans(), offsets)
        out = np.frombuffer(pa.allocate_buffer(offsets[-1] + 16), np.uint8)
        scanner.copy_spans(np.frombuffer(self._block.data, np.uint8), self._starts, offsets, out)
        return offsets, out[:-16]

    def _require_text(self, text: Any, offsets: Array, data: Array) -> None:
        import pyarrow as pa

        if not data.all():
            index = int(np.searchsorted(offsets, data.argmin(), side="right")) - 1
            raise BadLine(self.line(index), "there is a NUL byte, so the file is damaged")
        try:
            text.validate(full=True)
        except pa.ArrowInvalid:
            index = next(index for index in range(len(self)) if "\ufffd" in self.spelling(index))
            raise Undecodable(self.line(index), shown(self.spelling(index))) from None

    def text(self, present: Array | None = None) -> Any:
        import pyarrow.compute as pc

        offsets, data = self._bytes()
        text = _arrow_text(offsets, data, present)
        if not self._block.is_plain:
            self._require_text(text, offsets, data)
        if self._worst == TEXT_WITH_QUOTES:
            text = pc.if_else(self.kinds == TEXT_WITH_QUOTES, pc.replace_substring(text, '""', '"'), text)
        if self._block.dialect.is_escaped:
            from .writing import unescaped

            return unescaped(text)
        return text


def _arrow_text(offsets: Array, data: Array, present: Array | None = None) -> Any:
    import pyarrow as pa

    valid = (
        None if present is None or present.all() else pa.py_buffer(np.packbits(present, bitorder="little"))
    )
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)
