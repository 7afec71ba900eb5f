import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import OutputError
from . import flags, model_flags, printing
from .algorithm_flags import algorithm_flags, plan_runs, take_options

if TYPE_CHECKING:
    from ..graph.graph import Graph
    from ..graph.record import Record
    from ..measure.tuning.result import Tuning
    from ..measure.tuning.workloads import Workload

_MOST_ROWS = 12


def _algorithm(graph: "Graph", name: str, given: dict[str, Any], seed: int) -> "Workload":
    from ..analytics.registry import ALGORITHMS
    from ..measure.tuning.workloads import AlgorithmWorkload, default_sources

    calls = plan_runs(graph, ALGORITHMS[name].parameters, given, 1, seed)
    if "source" not in given:
        calls = [calls[0] | {key: one for key, one in default_sources(graph).items() if key in calls[0]}]
    return AlgorithmWorkload(name, calls, None)


def _measured_table(tuning: "Tuning") -> str:
    from ..wording import counted
    from ..wording import fine_duration as time
    from ..workloads.auto.chains import spelled

    timed = [one for one in tuning.candidates if one.total_seconds is not None]
    shown = [one for at, one in enumerate(timed) if at < _MOST_ROWS or one.outcome == "rejected"]
    baseline = tuning.baseline_setup_seconds, tuning.baseline_seconds, tuning.baseline_total_seconds
    rows = [
        ("steps", "their cost", "set-up", "one run", "total", "pays after", ""),
        ("none", "", *map(time, baseline), "", ""),
    ]
    for one in shown:
        seconds = one.prep_seconds, one.setup_seconds, one.run_seconds, one.total_seconds
        note = "recommended" if one.outcome == "recommended" else one.reason
        if one.outcome != "rejected" and one.accuracy_change is not None:
            note += f"; accuracy {100 * one.accuracy_change:+.1f} points"
        elif one.outcome != "rejected" and one.output_error is not None:
            note += f"; output error {one.output_error:.2g}"
        pays = counted(one.break_even_runs, "run") if one.break_even_runs else "never"
        if one.outcome == "rejected":
            pays = ""
        rows.append((spelled(one.steps), *(time(part or 0) for part in seconds), pays, note))
    more = f"\n  and {len(timed) - len(shown)} more that do worse" if len(timed) > len(shown) else ""
    return f"Measured\n{printing.table(rows, '<>>>>><')}{more}"


def _untried_table(tuning: "Tuning") -> str:
    """Candidates whose reasons differ only in their figures share a row."""
    from ..workloads.auto.chains import spelled

    groups = defaultdict(list)
    for one in tuning.candidates:
        if one.total_seconds is None:
            groups[re.sub(r"[\d.,]+( [mu]?s)?", "", one.reason)].append(one)
    rows = [
        (spelled(first.steps) + (f" and {len(rest)} like it" if rest else ""), first.reason)
        for first, *rest in groups.values()
    ]
    return f"Not tried (--json lists each)\n{printing.table(rows, '<<')}"


def _settled(typed: Sequence[str], records: Sequence["Record"]) -> list[str]:
    """The steps of --prep. No order may follow `auto`, so what it chose stands in its place."""
    from ..preprocess.ordering import AUTO
    from ..workloads.steps import step

    at = next((at for at, record in enumerate(records) if record.step == AUTO), None)
    chosen = [] if at is None else [one.step for one in records[at + 1 :][: records[at].counts["steps"]]]
    return [one for text in typed for one in (chosen if step(text).name == AUTO else [text])]


def _describe(tuning: "Tuning", settled: list[str]) -> list[str]:
    compiling = (
        f", and compiling {printing.duration(tuning.compile_seconds)}" if tuning.compile_seconds else ""
    )
    closing = [
        f"Tuning took {printing.duration(tuning.seconds)} of a budget of {printing.duration(tuning.budget)}"
        f"{compiling}.",
        tuning.verdict,
    ]
    if tuning.recommendation:
        steps = map(shlex.quote, [*settled, *tuning.recommendation])
        closing.append("As flags: " + " ".join(f"--prep {step}" for step in steps))
    return [_measured_table(tuning), _untried_table(tuning), "\n".join(closing)]


@click.command()
@click.argument("graph")
@click.option("--workload", required=True, metavar="NAME", help="An algorithm of run, or a model of infer.")
@click.option("--runs", required=True, type=int, metavar="N", help="How often you will run it on this graph.")
@click.option("--budget", type=float, metavar="SECONDS", help="For the tuning. Default: by the job's length.")
@click.option(
    "--max-accuracy-loss", type=float, metavar="X", help="Also try lossy steps; 0.01 allows one point."
)
@click.option("-o", "--output", type=flags.FILE, metavar="NAME.gm", help="Save the graph as recommended.")
@flags.report
@flags.device
@flags.steps
@algorithm_flags
@model_flags.weights
@model_flags.architecture
@flags.common
@flags.reading
def tune(
    graph: str,
    workload: str,
    runs: int,
    budget: float | None,
    max_accuracy_loss: float | None,
    output: Path | None,
    device: str,
    steps: tuple[str, ...],
    **shared: Any,
) -> None:
    """Find the pre-processing that pays for a workload.

    It recommends the steps that minimise their own cost plus N runs, which is often none. The workload
    takes its own flags, as in run and infer.

    \b
    Try: graphmill tune kron:20 --workload pagerank --runs 100
    """
    from ..analytics.arguments import require_cpu
    from ..analytics.registry import ALGORITHMS
    from ..gnn.binding import bind_features
    from ..io.catalog import output_format
    from ..io.options import WriteOptions
    from ..io.output import check_destination
    from ..io.streams import STDOUT
    from ..io.write import write_graph
    from ..measure.tuning import advisor, workloads
    from ..measure.tuning.clock import started_clock
    from ..runtime.gpu.choice import on_device
    from ..workloads.auto.step import workload_name
    from .invocation import invocation

    advisor.check_limits(runs, budget, max_accuracy_loss)
    name = workload if ".py:" in workload else workload_name(workload)
    algorithm, seed = ALGORITHMS.get(name), shared["seed"]
    given = take_options(name, algorithm.parameters if algorithm else {}, shared)
    if algorithm:
        model_flags.refuse_typed(unused := model_flags.flag_names(), name)
        shared = {key: value for key, value in shared.items() if key not in unused}
    mode, chosen = shared.pop("mode", ""), None if algorithm else model_flags.ModelFlags.take(name, shared)
    with invocation(graph, steps, shared, device) as call, on_device(device):
        if algorithm and algorithm.is_cpu_only:
            require_cpu(name)
        call.inputs += chosen.files if chosen else []
        if output:
            check_destination(output, call.inputs)
            if output_format(output, "store" if output == STDOUT else None) != "store":
                raise OutputError(
                    f"only a store keeps every step; give a name that ends in .gm, not {output}"
                )
        loaded = chosen.load() if chosen else None
        start = call.read()
        earlier = len(start.history)
        call.expect(workload=name if algorithm else "model", runs=runs, passes=given.get("iterations"))
        if chosen:
            network, data = chosen.complete(call, start, loaded)
            assert data.features is not None
            start, call.steps = bind_features(start, data.features, call.steps, network)
            start, score = call.prepare(start), None
            if max_accuracy_loss is not None:
                score = workloads.validation_score(data.labelled, data.label_column, network)
            job: Workload = workloads.ModelWorkload(start, network, data.features, mode, score)
            job.has_random_features = call.report["model"]["features"] == "random"
        else:
            job, start = _algorithm(start, name, given, seed), call.prepare(start)
        limits: dict[str, Any] = {"runs": runs, "budget": budget, "max_accuracy_loss": max_accuracy_loss}
        with started_clock() as clock:
            tuning = advisor.advise(start, job, clock, seed=seed, **limits)
        call.page.show_prepared(tuning.graph)
        call.report |= {"recommendation": tuning.recommendation, "tuning": tuning.as_dict()}
        call.paragraphs += _describe(tuning, _settled(steps, start.history[earlier:]))
        if output:
            write_graph(tuning.graph, output, "store", WriteOptions(True), call.inputs)
            call.wrote(output)
