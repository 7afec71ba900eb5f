"""What `build` and `gs-processing` share: their common flags, and timing and printing a build."""

import dataclasses
import logging
import time
from collections.abc import Callable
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
    click.option("--strict/--no-strict", help="Stop at bad data, instead of reporting it."),
    click.option("--keep-first/--no-keep-first", help="Of rows with the same node id, keep the first."),
    flags.seed,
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


def _paragraphs(report: "BuildReport", seconds: dict[str, float]) -> list[str]:
    counts = [
        (printing.value(name), f"{count:,}", unit)
        for unit, by_type in (("nodes", report.nodes), ("edges", report.edges))
        for name, count in by_type.items()
    ]
    paragraphs = [
        f"{sum(report.nodes.values()):,} vertices, {sum(report.edges.values()):,} edges, directed\n"
        + printing.table(counts, "<><"),
        f"Time\n{printing.phase_table(seconds)}",
    ]
    if report.bad_data:
        values = sum(finding.count for finding in report.bad_data) - report.dropped
        parts = [f"{counted(report.dropped, 'row')} dropped"] * bool(report.dropped)
        parts += [f"{counted(values, 'value')} not used"] * bool(values)
        paragraphs.append(f"Bad data: {' and '.join(parts)}; see {report.output}/bad_data.json")
    return [*paragraphs, f"Wrote {report.output}"]
