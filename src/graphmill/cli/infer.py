from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import flags, model_flags, printing

if TYPE_CHECKING:
    from .invocation import Invocation

NATIVE = "native"


def _one_run(seconds: list[float]) -> str:
    import statistics

    median = printing.duration(statistics.median(seconds))
    return f"{median}, the median of {len(seconds)}" if len(seconds) > 1 else median


def _report_framework(call: "Invocation", name: str, theirs: Any, ours: Any) -> None:
    from ..measure.inference import relative_difference

    difference = relative_difference(theirs.output, ours.output)
    call.report["framework"] = {
        "name": name,
        "version": theirs.version,
        "path": theirs.path,
        "run_seconds": theirs.run_seconds,
        "kernels": printing.kernel_list(theirs.kernels),
        "relative_difference": difference,
    }
    facts = {"path": theirs.path, "one run": _one_run(theirs.run_seconds), "differs from ours by": difference}
    call.paragraphs.append(f"In {name} {theirs.version}\n{printing.facts(facts)}")
    call.paragraphs.append(printing.kernel_table(f"Kernels in {name}", theirs.kernels))


@click.command()
@click.argument("model")
@click.argument("graph")
@model_flags.weights
@click.option(
    "--framework",
    type=click.Choice([NATIVE, "pyg", "dgl"], case_sensitive=False),
    default=NATIVE,
    help="Also run the same model and weights there. Default: native.",
)
@flags.device
@flags.steps
@flags.memory_limit
@click.option(
    "--compare", is_flag=True, help="Also run without the steps: when they pay, and what they lose."
)
@flags.result_table
@click.option(
    "--values",
    type=click.Choice(["predictions", "embeddings"], case_sensitive=False),
    help="What -o writes beside each id: prediction, probability and any class_name; or out_0, out_1 and "
    "so on. Default: predictions if `train` made the weights.",
)
@flags.repeat
@model_flags.architecture
@flags.escape
@flags.report
@flags.common
@flags.reading
def infer(
    model: str,
    graph: str,
    mode: str,
    framework: str,
    device: str,
    steps: tuple[str, ...],
    compare: bool,
    output: Path | None,
    values: str | None,
    repeat: int | None,
    escape: bool,
    **shared: Any,
) -> None:
    """Run a graph neural network.

    MODEL is gcn, gin, sage, gat, gatv2, one that an installed package registers, or FILE.py:NAME.

    \b
    graphmill infer gcn cora --weights gcn.safetensors -o classes.csv
    graphmill infer gat kron:18 --hidden 128 --mode mp --repeat 5
    """
    from ..io.options import WriteOptions
    from ..io.output import Outputs, check_destination
    from ..io.results import check_table_name, write_table
    from ..measure.inference_job import InferenceJob, Runner
    from ..runtime.phases import phase
    from .invocation import invocation

    chosen = model_flags.ModelFlags.take(model, shared)
    runner = Runner(mode, device, None if framework == NATIVE else framework)
    with invocation(graph, steps, shared, device) as call:
        runner.refuse_steps(chosen.kind, call.steps)
        if cause := runner.needs_whole_graph(chosen.kind):
            call.require_no_limit(cause)
        call.require_no_limit("--compare", compare)
        call.require_blocks()
        call.inputs += chosen.files
        if output:
            check_destination(output, call.inputs)
            check_table_name(output)
        loaded = chosen.load()
        original = call.read(uses_weights=bool((loaded or chosen).settings.get("use_weights")))
        network, data = chosen.complete(call, original, loaded)

        job = InferenceJob(network, original, data.features, call.steps, runner)
        call.steps = job.steps
        call.expect(runs=repeat or 1, **job.workload)
        baseline = job.baseline() if compare else None
        prepared, runs = call.prepare(job.graph), 1 if compare else repeat or 1
        ours, theirs = job.run(prepared, runs)
        result = (theirs or ours).output
        scorer = job.scorer(data.labelled, data.label_column, prepared)

        call.report |= {"mode": mode, "run_seconds": ours.run_seconds}
        call.measured(f"Kernels, over all {runs} runs" if runs > 1 else "Kernels", ours.kernels)
        if theirs:
            _report_framework(call, framework, theirs, ours)
        if (score := scorer(result)) is not None:
            call.report["accuracy"] = score
        facts = {key: item for key, item in call.report["model"].items() if key != "settings"}
        facts |= {"mode": mode, "one run": _one_run(ours.run_seconds), "test accuracy": score}
        call.paragraphs.append(f"Result\n{printing.facts(facts)}")
        if output:
            table = job.table(result, values)
            with phase("write"), Outputs(call.inputs) as outputs:
                write_table(table, output, outputs, WriteOptions(escape))
            call.wrote(output)
        if baseline is not None:
            call.compared(job.compare(baseline, prepared, repeat=repeat, accuracy=scorer))
