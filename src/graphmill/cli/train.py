from pathlib import Path
from typing import Any

import click

from . import flags, model_flags, printing
from .vertex_data import read_vertex_flags

_RECIPE = ("epochs", "learning_rate", "weight_decay", "dropout", "patience", "allow_label_feature")
_SPLITS = {"train": "training", "val": "validation", "test": "test"}


def _result(described: dict[str, Any], origin: dict[str, Any]) -> str:
    facts = {key: described[key] for key in ("name", "features", "widths")}
    facts["rows normalised"] = described["settings"]["normalize_features"]
    facts |= {"sampler": origin.get("sampler"), "steps": origin.get("steps")}
    facts["kept epoch"] = f"{origin['best_epoch']:,} of {origin['epochs_run']:,}"
    facts |= {f"{label} accuracy": origin["accuracy"][name] for name, label in _SPLITS.items()}
    return f"Result\n{printing.facts(facts)}"


@click.command()
@click.argument("model")
@click.argument("graph")
@click.option("-o", "--output", type=flags.FILE, required=True, help="The weights: NAME.safetensors.")
@click.option("--epochs", type=int, help="At most this many passes over the training split. Default: 200.")
@click.option("--lr", "--learning-rate", "learning_rate", type=float, help="Adam's step size. Default: 0.01.")
@click.option("--weight-decay", type=float, help="L2 penalty on the first layer's weights. Default: 0.0005.")
@click.option("--dropout", type=float, help="On each layer's input, and on attention. Default: 0.5.")
@click.option(
    "--patience",
    type=int,
    help="Stop after this many epochs with no gain on the validation split; 0 for never. Default: 50.",
)
@click.option("--allow-label-feature", is_flag=True, help="Train even if the label is among the features.")
@flags.steps
@click.option("--compare", is_flag=True, help="Also train without the steps: time, accuracy and memory.")
@model_flags.architecture
@flags.report
@flags.common
@flags.reading
def train(
    model: str,
    graph: str,
    output: Path,
    steps: tuple[str, ...],
    compare: bool,
    **shared: Any,
) -> None:
    """Train a vertex classifier, and write weights for `infer`.

    MODEL is gcn, gin, sage, gat or gatv2. It needs PyTorch, and runs on the CPU. With a sample step it
    trains on mini-batches. The weights kept are those of the epoch with the best validation accuracy.

    \b
    graphmill train gcn built -o gcn.safetensors
    graphmill train sage built --prep sample:sage,fanouts=10/5,batch_size=512 -o sage.safetensors
    """
    from ..gnn.features import features_of
    from ..gnn.weight_files import check_weights_name
    from ..io.output import check_destination
    from ..io.streams import refuse_terminal
    from ..measure.comparison import unprepared
    from ..measure.training import compare_training
    from ..runtime.phases import phase
    from ..training.study import require_trainable
    from ..workloads.training_job import TrainingJob
    from .invocation import invocation

    chosen = model_flags.ModelFlags.take(model, shared)
    given = {name: shared.pop(name) for name in _RECIPE}
    given |= {name: getattr(chosen, name) for name in ("layers", "hidden", "outputs", "heads", "seed")}
    options = {name: value for name, value in given.items() if value is not None}
    with invocation(graph, steps, shared) as call:
        call.inputs += chosen.files
        check_destination(output, call.inputs)
        check_weights_name(output)
        refuse_terminal(output, "a file of weights")
        require_trainable(chosen.kind)
        original = call.read(uses_weights=bool(chosen.settings.get("use_weights")))
        check_destination(output, call.inputs)
        data = read_vertex_flags(original, chosen.features, chosen.labels, None, chosen.by_position)
        options |= {"labels": data.label_column or "y", **chosen.defaults, **chosen.settings}
        job = TrainingJob(chosen.kind, data.labelled, data.features, call.steps, **options)
        call.steps = job.steps
        call.expect(workload="model", width=chosen.hidden)
        if compare:
            baseline = job.graph if steps else unprepared(job.graph)
            network, comparison = compare_training(job.fit, baseline, call.prepare(job.graph))
        else:
            network, comparison = job.fit(call.prepare(job.graph)), None
        with phase("write"):
            network.write_file(output, call.inputs)
        features = features_of(original, data.features)
        call.report["model"] = model_flags.describe_model(network, chosen.features, features)
        call.report |= {"training": network.origin, "accuracy": network.origin["accuracy"]["test"]}
        call.paragraphs.append(_result(call.report["model"], network.origin))
        if comparison:
            call.compared(comparison)
        call.wrote(output)
