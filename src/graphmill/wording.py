"""Figures and names as people read them: in messages, in the terminal and in the report."""

import contextlib
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

_names_flags = False  # not a context variable, which the readers' threads would not see


@contextlib.contextmanager
def naming_flags() -> Iterator[None]:
    """While the command line runs, messages name its flags instead of Python's keywords."""
    global _names_flags
    before, _names_flags = _names_flags, True
    try:
        yield
    finally:
        _names_flags = before


def by_interface(*, python: str, command_line: str) -> str:
    """For advice that differs between the two by more than an option's spelling."""
    return command_line if _names_flags else python


def option(keyword: str, setting: Any = None, *, flag: str | None = None) -> str:
    """An option as its user would type it: `skip_rows=2` in Python, `--skip-rows 2` on the command line.

    `flag` is for one that is not spelled as its keyword.
    """
    if not _names_flags:
        return f"{keyword}={'' if setting is None else repr(setting)}"
    flag = flag or f"--{keyword.replace('_', '-')}"
    if setting is None or isinstance(setting, bool):
        return flag.replace("--", "--no-", 1) if setting is False else flag
    return f"{flag} {shlex.quote(str(setting))}"


def options(**settings: Any) -> str:
    """Several options, ready to paste."""
    return by_interface(python=", ", command_line=" ").join(option(*setting) for setting in settings.items())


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
