"""What `build` and `gs-processing` share: their common flags, and timing and printing a build."""

import dataclasses
import logging
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import click

from .. import _IMPORTED_AT
from ..wording import counted
from . import flags, printing

if TYPE_CHECKING:
    from ..construct.building import BuildReport

options = flags.together(
    click.option(
        "--engine",
        type=click.Choice(["duckdb", "spark"], case_sensitive=False),
        help="What does the joins. Default: duckdb.",
    ),
    flags.master,
    click.option("--memory-limit", metavar="SIZE", help="Such as 2G; DuckDB keeps the rest on disk."),
    click.option(
        "--like",
        metavar="OLD",
        help="An earlier build, or weights: use its categories, ranges, classes and seed.",
    ),
    click.option(
        "--drop-bad-rows/--no-drop-bad-rows",
        default=None,
        help="Leave out rows that cannot be used, and list them. Default: as the config says.",
    ),
    click.option("--strict/--no-strict", help="Stop at any bad data, even a gap that no imputer fills."),
    click.option("--keep-first/--no-keep-first", help="Of rows with the same node id, keep the first."),
    flags.seed_or_none,
    flags.threads,
)


def run_and_print(
    work: Callable[[], "BuildReport"], as_json: bool, threads: int | None, level: int = logging.INFO
) -> None:
    """Not an `Invocation`, whose imports include Numba."""
    from ..runtime.phases import LOG, recording
    from ..runtime.threads import set_threads
    from .status import showing_status

    if threads is not None:
        set_threads(threads)
    start_up = time.perf_counter() - _IMPORTED_AT
    with recording() as timeline, showing_status(timeline):
        LOG.setLevel(level)
        report = work()
        if as_json:
            from ..measure.environment import environment

            machine = environment()
    seconds = printing.phase_seconds(start_up, timeline.seconds)
    if as_json:
        graph = {
            "vertices": sum(report.nodes.values()),
            "edges": sum(report.edges.values()),
            "directed": True,
        }
        phases = printing.phase_list(seconds)
        facts = {**dataclasses.asdict(report), "dropped": report.dropped}
        click.echo(printing.to_json({"graph": graph, **facts, "phases": phases, "environment": machine}))
    else:
        click.echo("\n\n".join(_paragraphs(report, seconds)))


def _counts(title: str, by_type: Mapping[str, Mapping[str, int]]) -> list[str]:
    rows = [
        (printing.value(kind), printing.value(name), f"{count:,}")
        for kind, counts in by_type.items()
        for name, count in counts.items()
    ]
    return [f"{title}\n{printing.table(rows, '<<>')}"] if rows else []


def _paragraphs(report: "BuildReport", seconds: dict[str, float]) -> list[str]:
    counts = [
        (printing.value(name), f"{count:,}", unit)
        for unit, by_type in (("nodes", report.nodes), ("edges", report.edges))
        for name, count in by_type.items()
    ]
    paragraphs = [
        f"{sum(report.nodes.values()):,} vertices, {sum(report.edges.values()):,} edges, directed\n"
        + printing.table(counts, "<><"),
        *_counts("Splits", report.splits),
        *_counts("New values", report.new_values),
        f"Time\n{printing.phase_table(seconds)}",
    ]
    if report.bad_data:
        values = sum(finding.count for finding in report.bad_data) - report.dropped
        parts = [f"{counted(report.dropped, 'row')} dropped"] * bool(report.dropped)
        parts += [f"{counted(values, 'value')} not used"] * bool(values)
        listed = " and bad_rows.jsonl" if report.bad_rows else ""
        paragraphs.append(f"Bad data: {' and '.join(parts)}; see {report.output}/bad_data.json{listed}")
    return [*paragraphs, f"Wrote {report.output}"]
