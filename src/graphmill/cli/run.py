from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..analytics import catalog
from ..errors import InputError
from . import flags, printing
from .algorithm_flags import RANDOM, algorithm_flags, narrowed_to, plan_runs, take_options
from .usage import command_for

if TYPE_CHECKING:
    from ..analytics.declaration import Algorithm
    from ..graph.graph import Graph

_MOST_SIZES_SHOWN = 12
_BYTES_PER_RESULT = 40  # for each vertex: the value, its mask, and its text while it is written


def _algorithm_name(typed: str, graph: str) -> str:
    from ..analytics.registry import algorithm_name

    try:
        return algorithm_name(typed)
    except InputError:
        if command_for(typed) == "infer":
            raise InputError(f"{typed} is a model; write: graphmill infer {typed} {graph}") from None
        if command_for(graph) == "run":
            raise InputError(f"the algorithm comes first; write: graphmill run {graph} {typed}") from None
        raise


def _traversal_facts(log: list[Any]) -> dict[str, Any]:
    edges, seconds = sum(int(one.edges_visited.sum()) for one in log), sum(one.seconds for one in log)
    return {
        "iterations": sum(one.rounds for one in log),
        "frontier_sizes": [size for one in log for size in one.frontier_sizes.tolist()],
        "pulls": sum(int(one.pulled.sum()) for one in log),
        "edges_visited": edges,
        "mteps": edges / max(seconds, 1e-9) / 1e6,
    }


def _run_once(
    name: str, chosen: "Algorithm", graph: "Graph", options: dict[str, Any], repeat: int
) -> tuple[Any, dict[str, Any]]:
    """The result, and its entry in the report."""
    from ..measure.comparison import time_runs
    from ..operators.advance import traversals

    logs: list[Any] = []

    def workload(on: "Graph") -> Any:
        with traversals() as log:
            logs[:] = [log]
            return chosen.run(on, **options)

    result, seconds = time_runs(name, workload, graph, repeat)
    entry = {"result": {**options, **chosen.summary(graph, result, options)}, "run_seconds": seconds}
    return result, entry | ({"traversal": _traversal_facts(logs[0])} if logs[0] else {})


def _describe(entry: dict[str, Any]) -> str:
    import statistics

    shown = {key: [item] if key in ("source", "sink") else item for key, item in entry["result"].items()}
    shown |= entry.get("traversal", {})
    if len(sizes := shown.get("frontier_sizes", [])) > _MOST_SIZES_SHOWN:
        shown["frontier_sizes"] = [*sizes[:_MOST_SIZES_SHOWN], f"... (at most {max(sizes)})"]
    if len(seconds := entry["run_seconds"]) > 1:
        shown["one run"] = f"{printing.duration(statistics.median(seconds))}, the median of {len(seconds)}"
    shown["verified"] = entry.get("verified")
    return f"Result\n{printing.facts({key: item for key, item in shown.items() if item is not False})}"


def _joined(tables: list[dict[str, Any]], runs: list[dict[str, Any]]) -> dict[str, Any]:
    """One table; with several sources, each one's columns end in its id."""
    if len(tables) == 1:
        return tables[0]
    return {
        name
        if name in ("type", "id", "src_type", "src", "dst_type", "dst")
        else f"{name}_{options.get('source', options.get('sources'))}": column
        for table, options in zip(tables, runs, strict=True)
        for name, column in table.items()
    }


def _listing() -> str:
    groups = {f"{group.capitalize()}:": names for group, names in catalog.groups().items()}
    return "\n".join(f"{group:13}{', '.join(names)}" for group, names in groups.items())


_HELP = f"""Run an algorithm on a graph.

`graphmill run ALGORITHM --help` describes one of them.

\b
{_listing()}

\b
Try: graphmill run pagerank edges.csv --undirected --weighted -o ranks.csv
"""


class _Run(click.Command):
    """After an algorithm's name, --help describes that algorithm, and leaves out the flags of others."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if (
            set(args[1:]) & set(ctx.help_option_names)
            and (name := catalog.usual_spelling(args[0])) in catalog.NAMES
        ):
            usage = f"{name} GRAPH [OPTIONS]"
            text, options = catalog.description(name).text, narrowed_to(name, self.params)
            click.echo(
                click.Command(self.name, help=text, params=options, options_metavar=usage).get_help(ctx)
            )
            ctx.exit()
        return super().parse_args(ctx, args)


@click.command(cls=_Run, help=_HELP)
@click.argument("algorithm")
@click.argument("graph")
@flags.steps
@click.option("--compare", is_flag=True, help="Also run without the steps, and say when they pay.")
@click.option("--verify", is_flag=True, help="Check the result by an independent method.")
@flags.result_table
@flags.repeat
@flags.device
@algorithm_flags
@flags.escape
@flags.memory_limit
@flags.report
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
    device: str,
    escape: bool,
    **shared: Any,
) -> None:
    from ..analytics.arguments import require_cpu
    from ..analytics.registry import ALGORITHMS
    from ..graph.streamed import require_room
    from ..io.options import WriteOptions
    from ..io.output import Outputs, check_destination
    from ..io.results import check_table_name, write_table
    from ..measure import comparison
    from ..operators.blocks.choice import mentioning_unused
    from ..runtime.gpu.choice import on_device
    from ..runtime.phases import notice, phase
    from ..runtime.work import metering
    from .invocation import invocation

    name = _algorithm_name(algorithm, graph)
    chosen = ALGORITHMS[name]
    given = take_options(name, chosen.parameters, shared)
    with invocation(graph, steps, shared, device) as call, on_device(device) as gpu:
        if chosen.is_cpu_only:
            require_cpu(name)
        needs = {
            name: not chosen.out_of_core,
            "--compare": compare,
            "--verify": verify,
            f"--device {device}": gpu,
        }
        for what, applies in needs.items():
            call.require_no_limit(what, applies)
        call.require_blocks()
        if output:
            check_destination(output, call.inputs)
            check_table_name(output)
        original = call.read("weighted" in chosen.parameters and given.get("weighted") is not False)
        if original.weights is not None and given.get("weighted") is False:
            notice(f"the graph has weights, which {name} ignores; --weighted uses them")
        runs = plan_runs(original, chosen.parameters, given, repeat or 1, shared["seed"])
        baseline = comparison.unprepared(original) if compare and not steps else original
        searches = len(runs) if given.get("source") == RANDOM else len(runs) * (repeat or 1)
        call.expect(workload=name, runs=searches, passes=given.get("iterations") or given.get("samples"))
        prepared = call.prepare(original)
        for step in call.steps:
            if step.family == "sample":
                notice(f"{step.name} gives batches to a model; {name} runs on the whole graph")
        times = 1 if compare or given.get("source") == RANDOM else repeat or 1
        entries, tables = [], []
        if output and len(runs) > 1:
            size = _BYTES_PER_RESULT * len(runs) * original.num_vertices
            require_room(prepared, size, f"the results of {len(runs)} sources")
        with metering() if gpu else nullcontext() as meter, mentioning_unused(prepared, name):
            for options in runs:
                result, entry = _run_once(name, chosen, prepared, options, times)
                if verify:
                    with phase("verify"):
                        chosen.verify(original, result, **options)
                    entry["verified"] = True
                entries.append(entry)
                tables += [chosen.table(original, result)] if output else []
        call.report |= {"algorithm": name, **entries[0], "runs": entries}
        call.paragraphs += map(_describe, entries)
        if gpu and meter is not None:
            call.measured(f"Kernels, on {gpu.description}", meter)
        if output:
            with phase("write"), Outputs(call.inputs) as outputs:
                write_table(_joined(tables, runs), output, outputs, WriteOptions(escape))
            call.wrote(output)
        if compare:

            def workload(on: "Graph") -> list[Any]:
                return [chosen.run(on, **options) for options in runs]

            call.compared(comparison.compare(workload, baseline, prepared, repeat=repeat))
