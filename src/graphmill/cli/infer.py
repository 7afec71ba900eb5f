from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from . import flags, model_flags, printing
from .vertex_data import VertexData

if TYPE_CHECKING:
    from ..gnn import Model
    from ..graph.graph import Graph
    from .invocation import Invocation

NATIVE = "native"


def _scorer(data: VertexData, model: "Model", prepared: "Graph") -> Callable[[Any], float | None]:
    """Gives an output's test accuracy, or None if there can be none."""
    from ..training.scoring import scorer

    return scorer(model, data.labelled, data.label_column, "test", prepared) or (lambda _output: None)


def _refuse_early(
    call: "Invocation", kind: Any, mode: str, framework: str, device: str, compare: bool
) -> None:
    from ..gnn.layouts import refuse_merged
    from ..gnn.models.stack import attends, follows_layouts

    if attends(kind) and any(step.family == "reconstruct" for step in call.steps):
        refuse_merged(kind.name)
    if framework != NATIVE and any(step.family == "sample" for step in call.steps):
        raise InputError(
            f"--framework {framework} runs on the whole graph; leave out either it or the sample step"
        )
    needs = {
        kind.name: not follows_layouts(kind),
        f"--mode {mode}": mode != "fused",
        f"--framework {framework}": framework != NATIVE,
        f"--device {device}": device != "cpu",
        "--compare": compare,
    }
    for what, applies in needs.items():
        call.require_no_limit(what, applies)
    call.require_blocks()


def _one_run(seconds: list[float]) -> str:
    import statistics

    return printing.duration(statistics.median(seconds)) + f", the median of {len(seconds)}" * (
        len(seconds) > 1
    )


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
    help="What -o writes. Default: predictions if `train` made the weights.",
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

    MODEL is gcn, gin, sage, gat, one that an installed package registers, or FILE.py:NAME.
    """
    import numpy as np

    from ..gnn.features import features_of
    from ..gnn.registry import BUILT_IN
    from ..io.options import WriteOptions
    from ..io.output import Outputs, check_destination
    from ..io.results import check_table_name, write_table
    from ..measure import comparison
    from ..measure.inference import result_table, time_inference
    from ..preprocess.quantize._binding import bind_features
    from ..preprocess.sparsify._learned import recall
    from ..runtime.gpu.choice import on_device
    from ..runtime.phases import phase
    from .invocation import invocation

    chosen = model_flags.ModelFlags.take(model, shared)
    with invocation(graph, steps, shared, device) as call:
        _refuse_early(call, chosen.kind, mode, framework, device, compare)
        call.inputs += chosen.files
        if output:
            check_destination(output, call.inputs)
            check_table_name(output)
        loaded = chosen.load()
        original = call.read(uses_weights=bool((loaded or chosen).settings.get("use_weights")))
        network, data = chosen.complete(call, original, loaded)
        as_loaded = network
        network, original, call.steps = recall(network, original, call.steps)
        baseline = comparison.unprepared(original) if compare and not call.steps else None
        features = features_of(original, data.features)
        original, call.steps = bind_features(original, features, call.steps, network)
        call.expect(
            workload=network.name if network.name in BUILT_IN else "model",
            runs=repeat or 1,
            width=network._widest(),
        )
        baseline, prepared = baseline or original, call.prepare(original)
        runs = 1 if compare else repeat or 1
        with on_device(device):
            ours = time_inference(network, prepared, features, mode, runs)
        result: Any = ours
        call.report |= {"mode": mode, "run_seconds": ours.run_seconds}
        call.measured("Kernels" + f", over all {runs} runs" * (runs > 1), ours.kernels)
        if framework != NATIVE:
            from ..interop.frameworks import run_in_framework

            result = run_in_framework(
                framework, network, prepared, features, mode=mode, device=device, repeat=runs
            )
            _report_framework(call, framework, result, ours)
        scorer = _scorer(data, as_loaded, prepared)
        if (score := scorer(result.output)) is not None:
            call.report["accuracy"] = score
        facts = {key: item for key, item in call.report["model"].items() if key != "settings"}
        facts |= {"mode": mode, "one run": _one_run(ours.run_seconds), "test accuracy": score}
        call.paragraphs.append(f"Result\n{printing.facts(facts)}")
        if output:
            as_predictions = values == "predictions" if values else "classes" in network.origin
            table = result_table(original, result.output, as_predictions)
            if as_predictions and (names := as_loaded._class_names()):
                table["class_name"] = np.array(names, object)[table["prediction"]]
            with phase("write"), Outputs(call.inputs) as outputs:
                write_table(table, output, outputs, WriteOptions(escape))
            call.wrote(output)
        if compare:

            def workload(on: "Graph") -> Any:
                return network(on, features, mode=mode, device=device)

            call.compared(comparison.compare(workload, baseline, prepared, repeat=repeat, accuracy=scorer))
