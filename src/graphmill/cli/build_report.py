"""What `build` and `gs-processing` share: their common flags, and timing and printing a build."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import click

from ..wording import counted
from . import flags, printing
from .status import timed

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
    work: Callable[[], "BuildReport"], as_json: bool, threads: int | None, level: str = "INFO"
) -> None:
    """Not an `Invocation`, whose imports include Numba."""

    with timed(threads, level) as seconds:
        report = work()
        if as_json:
            from ..measure.environment import environment

            machine = environment()
    graph = {"vertices": sum(report.nodes.values()), "edges": sum(report.edges.values()), "directed": True}
    if as_json:
        facts = {"graph": graph, **dataclasses.asdict(report), "dropped": report.dropped}
        click.echo(printing.to_json(printing.with_phases(facts, seconds, machine)))
    else:
        click.echo(printing.graph_line(None, graph))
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
        printing.table(counts, "<><"),
        *_counts("Splits", report.splits),
        *_counts("New values", report.new_values),
        f"Time\n{printing.phase_table(seconds)}",
    ]
    if report.bad_data:
        values = sum(finding.count for finding in report.bad_data) - report.dropped
        parts = [f"{counted(report.dropped, 'row')} dropped"] if report.dropped else []
        if values:
            parts.append(f"{counted(values, 'value')} not used")
        listed = " and bad_rows.jsonl" if report.bad_rows else ""
        paragraphs.append(f"Bad data: {' and '.join(parts)}; see {report.output}/bad_data.json{listed}")
    return [*paragraphs, f"Wrote {report.output}"]
