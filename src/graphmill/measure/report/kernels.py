"""Sections on kernels: the charts of the gSuite benchmark (Tekdogan et al., IISWC 2022)."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...wording import fine_duration
from ..profiles.model import KernelProfile, Profile
from ..profiles.shares import by_kernel, share_groups, tool_labels
from . import charts
from .charts import Axis
from .page import MISSING, Chart, Section, Table, cell, sentences

_MOST_DRAWN, _MOST_LISTED = 8, 60
_STACKED = ("Instruction mix", "Stall reasons", "Warp occupancy distribution")
_TIME_HEADS = ("kernel", "calls", "time", "share")
_SHARE = Axis("", charts.percent, limits=(0, 1))

Named = tuple[str, KernelProfile]


def _percent(share: float | None) -> str:
    return cell(share, "{:.1%}".format)


def _count(count: int | None) -> str:
    return f"{count:,}" if count else MISSING


def _time_row(name: str, calls: int, seconds: float | None, share: float | None) -> list[str]:
    return [name, f"{calls:,}", cell(seconds, fine_duration), _percent(share)]


def _share_chart(title: str, shares: Sequence[tuple[str, float | None]]) -> list[Chart | Table]:
    """No chart if no share is known."""
    bars = [(label, {"": share}) for label, share in shares if share is not None]
    return [charts.grouped_bars(title, bars[:_MOST_DRAWN], _SHARE)] if bars else []


def _largest_first(shares: Mapping[str, float]) -> str:
    ordered = sorted(shares.items(), key=lambda item: -item[1])
    return "; ".join(f"{name}: {share:.1%}" for name, share in ordered if share) or "all 0%"


def _cut_short(count: int) -> str:
    if count <= _MOST_DRAWN:
        return ""
    drawn = f"Charts show the first {_MOST_DRAWN} of {count:,}"
    return f"{drawn}, and tables the first {_MOST_LISTED}." if count > _MOST_LISTED else f"{drawn}."


def _side_by_side(profiles: Sequence[Profile]) -> list[Named]:
    """Each kernel's views by the several tools follow one another."""
    return [
        (f"{tool}: {name}" if len(profiles) > 1 else name, kernel)
        for name, seen in by_kernel(profiles).items()
        for tool, kernel in seen
    ]


def _time_share(profiles: Sequence[Profile], kernels: Sequence[Named]) -> Section:
    items = _share_chart("Share of all kernels' time", [(label, one.time_share) for label, one in kernels])
    heads, listed = list(_TIME_HEADS), kernels[:_MOST_LISTED]
    rows = [_time_row(label, one.calls, one.seconds, one.time_share) for label, one in listed]
    if bandwidth := profiles[0].bandwidth:
        title = f"Share of the measured bandwidth, {bandwidth / 1e9:.1f} GB/s"
        items += _share_chart(title, [(label, one.bandwidth_share) for label, one in kernels])
        heads += ["bytes", "operations", "of bandwidth"]
        for row, (_, one) in zip(rows, listed, strict=True):
            row += (
                _count(one.counts["bytes"]),
                _count(one.counts["operations"]),
                _percent(one.bandwidth_share),
            )
    items.append(Table("Times", heads, rows))
    notes = [
        f"{tool}: {note}."
        for tool, one in zip(tool_labels(profiles), profiles, strict=True)
        for note in one.notes
    ]
    return Section("Time by kernel", sentences(*notes, _cut_short(len(kernels))), items)


def _counter_section(
    title: str, kernels: Sequence[tuple[str, Mapping[str, float | None]]]
) -> Iterator[Section]:
    rows = [
        (label, known)
        for label, shares in kernels
        if (known := {name.replace("_", " "): one for name, one in shares.items() if one is not None})
    ]
    if not rows:
        return
    every = (name.replace("_", " ") for name in kernels[0][1])
    names = [name for name in every if any(name in known for _, known in rows)]
    draw = charts.stacked_bars if title in _STACKED else charts.grouped_bars
    items: list[Chart | Table] = [draw(f"{title}, by kernel", rows[:_MOST_DRAWN], _SHARE, names)]
    if title in _STACKED:  # too many parts for columns
        cells = [(label, _largest_first(known)) for label, known in rows[:_MOST_LISTED]]
        items.append(Table("Largest first", (), cells, text_columns=2))
    else:
        figures = [
            (label, *(_percent(known.get(name)) for name in names)) for label, known in rows[:_MOST_LISTED]
        ]
        items.append(Table("Rates", ("kernel", *names), figures))
    notes = [_cut_short(len(rows))]
    if len(rows) < len(kernels):
        notes.append("Kernels for which the tool has no such figure are left out.")
    yield Section(title, sentences(*notes), items)


def profiled(profiles: Sequence[Profile]) -> Iterator[Section]:
    if not (kernels := _side_by_side(profiles)):
        return
    yield _time_share(profiles, kernels)
    groups = [(label, share_groups(kernel)) for label, kernel in kernels]
    for title in groups[0][1]:
        yield from _counter_section(title, [(label, shares[title]) for label, shares in groups])


def metered(document: Mapping[str, Any]) -> Iterator[Section]:
    """The kernels that `infer`, or `run` on a device, lists by itself."""
    sides = {"graphmill": document.get("kernels")}
    if framework := document.get("framework"):
        sides[f"{framework['name']} {framework['version']}"] = framework["kernels"]
    items: list[Chart | Table] = []
    for side, kernels in sides.items():
        if not kernels:
            continue
        total = sum(one["seconds"] for one in kernels) or 1
        shares = [(one["name"], one["seconds"] / total) for one in kernels]
        rows = [
            _time_row(one["name"], one["calls"], one["seconds"], one["seconds"] / total) for one in kernels
        ]
        items += _share_chart(f"Share of the kernels' time in {side}", shares)
        items.append(Table(f"Kernels in {side}", _TIME_HEADS, rows[:_MOST_LISTED]))
    if items:
        yield Section("Time by kernel", "", items)
