"""Figures and names as people read them: in messages, in the terminal and in the report."""

from collections.abc import Sequence
from typing import Any


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:,.2f} s"
    return f"{seconds * 1e3:.3g} ms" if 1e-5 <= seconds < 0.1 else f"{seconds * 1e3:.0f} ms"


def value(item: Any) -> str:
    if isinstance(item, dict):
        return ", ".join(f"{key.replace('_', ' ')} {value(part)}" for key, part in item.items())
    if isinstance(item, list | tuple):
        return ", ".join(repr(part) if isinstance(part, int) else value(part) for part in item)
    if isinstance(item, bool):
        return "yes" if item else "no"
    if isinstance(item, int | float):
        return f"{int(item):,}" if abs(item) < 1e15 and item == int(item) else f"{item:.4g}"
    return printable(str(item))


def printable(text: str) -> str:
    return text if text.isprintable() else repr(text)  # users' text must not drive the terminal


def fine_duration(seconds: float) -> str:
    return f"{seconds * 1e6:.3g} us" if 0 < seconds < 999e-6 else duration(seconds)


def changes_by(error: float) -> str:
    """For a relative error, so that a small one does not read as none."""
    return "changes by less than 0.01%" if 0 < error < 1e-4 else f"changes by {error:.2%}"


def mebibytes(size: float) -> str:
    return f"{size / 2**20:,.{0 if size >= 2**30 else 2}f} MiB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def first_few(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def shortened(text: str, width: int) -> str:
    text = value(text)
    return text if len(text) <= width else f"{text[: width - 3]}..."
