"""Profiles as text: a table of times, then a column of figures for each kernel and tool."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..measure.profiles.model import KernelProfile, Profile
from ..measure.profiles.shares import by_kernel, share_groups, tool_labels
from ..wording import fine_duration, shortened
from . import printing

_UNAVAILABLE = "unavailable"
_LONGEST_NAME, _COLUMN_WIDTH, _COLUMNS = 60, 18, 4


class _Column(NamedTuple):
    heading: tuple[str, ...]
    kernel: KernelProfile


def _percent(share: float | None) -> str:
    return _UNAVAILABLE if share is None else f"{share:.1%}"


def _count(count: int | None) -> str:
    return _UNAVAILABLE if count is None else f"{count:,}"


def _time(seconds: float | None) -> str:
    return _UNAVAILABLE if seconds is None else fine_duration(seconds)


def _sections(kernel: KernelProfile) -> dict[str, dict[str, str]]:
    shares = share_groups(kernel)
    counts = {name.replace("l1", "L1").replace("l2", "L2"): _count(n) for name, n in kernel.counts.items()}
    return {
        **{title: {name: _percent(share) for name, share in rows.items()} for title, rows in shares.items()},
        "Counts": {"time": _time(kernel.seconds), **counts},
    }


def _panel(columns: Sequence[_Column]) -> str:
    rows = [("", *cells) for cells in zip(*(column.heading for column in columns), strict=True)]
    sections = [_sections(column.kernel) for column in columns]
    for title, names in sections[0].items():
        lines = [(f"  {name.replace('_', ' ')}", *(one[title][name] for one in sections)) for name in names]
        known = [line for line in lines if set(line[1:]) != {_UNAVAILABLE}]
        rows.append((title, *["" if known else _UNAVAILABLE] * len(columns)))
        rows += lines if known and len(lines) <= 3 else known  # the long tables list other tools' rows too
    return printing.table(rows, "<" + ">" * len(columns))


def _panels(groups: Sequence[list[_Column]]) -> Iterator[str]:
    """A few columns at a time, with a group's together where they fit."""
    columns: list[_Column] = []
    for group in groups:
        if columns and len(columns) + len(group) > _COLUMNS:
            yield _panel(columns)
            columns = []
        columns += group
    yield _panel(columns)


def _metered_table(profile: Profile, bandwidth: float) -> str:
    rows = [("kernel", "calls", "time", "share", "bytes", "operations", "GB/s", "of bandwidth")]
    for kernel in profile.kernels:
        share = kernel.bandwidth_share
        rows.append(
            (
                *(shortened(kernel.name, _LONGEST_NAME), _count(kernel.calls)),
                *(_time(kernel.seconds), _percent(kernel.time_share)),
                *(_count(kernel.counts["bytes"]), _count(kernel.counts["operations"])),
                *(_UNAVAILABLE if share is None else f"{share * bandwidth / 1e9:.1f}", _percent(share)),
            )
        )
    return (
        f"Kernels; the measured bandwidth is {bandwidth / 1e9:.1f} GB/s\n{printing.table(rows, '<>>>>>>>')}"
    )


def _counter_tables(profiles: Sequence[Profile], launches: bool) -> Iterator[str]:
    times = [("", "kernel", "tool", "calls", "time", "share")]
    together, each = [], []
    for number, (name, seen) in enumerate(by_kernel(profiles).items(), 1):
        short = shortened(f"{number} {printing.value(name)}", _COLUMN_WIDTH)
        together.append([_Column((short, label), kernel) for label, kernel in seen])
        for place, (label, kernel) in enumerate(seen):
            start = ("", "") if place else (str(number), shortened(name, _LONGEST_NAME))
            times.append(
                (*start, label, _count(kernel.calls), _time(kernel.seconds), _percent(kernel.time_share))
            )
            each += [
                [_Column((short, label, f"launch {n}"), one)] for n, one in enumerate(kernel.launches, 1)
            ]
    yield f"Time share\n{printing.table(times, '><<>>>')}"
    yield from _panels(together)
    if launches:
        yield from _panels(each) if each else ["Single launches are unavailable: the output has only totals."]


def describe(profiles: Sequence[Profile], launches: bool) -> str:
    labels = tool_labels(profiles)
    named = list(zip(labels, profiles, strict=True))
    paragraphs = ["\n".join(f"{label}: {printing.value(one.files)}" for label, one in named if one.files)]
    if profiles[0].bandwidth:
        paragraphs.append(_metered_table(profiles[0], profiles[0].bandwidth))
    else:
        paragraphs += _counter_tables(profiles, launches)
    if notes := [f"  {label}: {printing.value(note)}" for label, one in named for note in one.notes]:
        paragraphs.append("\n".join(["Notes", *notes]))
    return "\n\n".join(filter(None, paragraphs))
