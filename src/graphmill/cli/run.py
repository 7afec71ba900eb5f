from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ..errors import InputError
from . import flags, printing

if TYPE_CHECKING:
    from ..graph.graph import Graph
    from .invocation import Invocation

_ALGORITHM_FLAGS = ("source", "parents", "direction", "damping", "tol", "iterations", "weighted")


def _algorithm_options(name: str, accepted: list[str], given: dict[str, Any]) -> dict[str, Any]:
    """Take the algorithm's flags out of `given`. Another algorithm's may come from a config file only."""
    values = {flag: given.pop(flag) for flag in _ALGORITHM_FLAGS}
    context = click.get_current_context()
    for flag in values:
        if flag not in accepted and context.get_parameter_source(flag) is ParameterSource.COMMANDLINE:
            raise InputError(f"--{flag} does not apply to {name}")
    return {flag: value for flag, value in values.items() if flag in accepted and value is not None}


def _source(graph: "Graph", typed: str | None) -> int | str | None:
    if typed is not None:
        return graph._ids.parse(typed)
    return next(iter(graph.ids[:1].tolist()), None)


def _report_comparison(call: "Invocation", comparison: Any) -> None:
    call.report["comparison"] = vars(comparison)
    rows = [
        ("one run without", printing.duration(comparison.baseline_seconds)),
        ("one run with", printing.duration(comparison.prepared_seconds)),
        ("pre-processing", printing.duration(comparison.prep_seconds)),
    ]
    call.paragraphs.append(
        f"Comparison, medians of {comparison.pairs} pairs\n{printing.table(rows, '<>')}\n{comparison}"
    )


@click.command()
@click.argument("algorithm")
@click.argument("graph")
@flags.steps
@click.option("--compare", is_flag=True, help="Also run without the steps, and say when they pay.")
@click.option("--verify", is_flag=True, help="Check the result by an independent method.")
@click.option("-o", "--output", type=flags.FILE, help="Write the result by id: .csv, .tsv or .parquet.")
@click.option(
    "--repeat", type=click.IntRange(1), help="Timed runs; with --compare, timed pairs (at least 7)."
)
@click.option("--source", metavar="ID", help="bfs: where to start. Default: the first vertex.")
@click.option("--parents", is_flag=True, help="bfs: also give each vertex's parent.")
@click.option("--direction", metavar="WAY", help="bfs: auto (default), push or pull.")
@click.option("--damping", type=float, help="pagerank. Default: 0.85.")
@click.option("--tol", type=float, help="pagerank: stop below this L1 change. Default: 1e-6.")
@click.option("--iterations", type=int, help="pagerank: do exactly this many.")
@click.option("--weighted", is_flag=True, help="pagerank: follow edges in proportion to their weight.")
@flags.escape
@flags.common
@flags.reading
def run(
    algorithm: str,
    graph: str,
    steps: tuple[str, ...],
    compare: bool,
    verify: bool,
    output: Path | None,
    repeat: int | None,
    escape: bool,
    **shared: Any,
) -> None:
    """Run bfs, pagerank or components on a graph."""
    import statistics

    from ..analytics.registry import find_algorithm
    from ..io.options import WriteOptions
    from ..io.output import Outputs, check_destination
    from ..io.results import check_table_name, write_table
    from ..measure import comparison
    from ..runtime.phases import phase
    from .invocation import invocation

    chosen = find_algorithm(algorithm)
    options = _algorithm_options(algorithm, chosen.options, shared)
    with invocation(graph, steps, shared) as call:
        if output:
            check_destination(output, call.inputs)
            check_table_name(output)
        original = call.read()
        if "source" in chosen.options:
            options["source"] = _source(original, options.get("source"))
        baseline = comparison.unprepared(original) if compare and not steps else original
        prepared = call.prepare(original)

        def workload(on: "Graph") -> Any:
            return chosen.run(on, **options)

        result, seconds = comparison.time_runs(
            algorithm.lower(), workload, prepared, 1 if compare else repeat or 1
        )
        columns = chosen.columns(result)
        summary = {**options, **chosen.summary(prepared, columns)}
        call.report |= {"algorithm": algorithm.lower(), "result": summary, "run_seconds": seconds}
        shown = {
            key: [item] if key == "source" else item for key, item in summary.items() if item is not False
        }
        if len(seconds) > 1:
            shown["one run"] = (
                f"{printing.duration(statistics.median(seconds))}, the median of {len(seconds)}"
            )
        if verify:
            with phase("verify"):
                chosen.verify(original, result, **options)
            call.report["verified"] = shown["verified"] = True
        call.paragraphs.append(f"Result\n{printing.facts(shown)}")
        if output:
            with phase("write"), Outputs(call.inputs) as outputs:
                write_table({"id": prepared._ids.column, **columns}, output, outputs, WriteOptions(escape))
            call.wrote(output)
        if compare:
            _report_comparison(call, comparison.compare(workload, baseline, prepared, repeat=repeat))
