from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from . import flags, model_flags, printing
from .algorithm_flags import _sources


def _check_name(workload: str) -> None:
    """So that a wrong name's message lists the algorithms as well as the models."""
    from ..gnn.registry import model_class
    from ..measure.export.workloads import EXPORTABLE

    try:
        model_class(workload)
    except InputError as error:
        raise InputError(f"{error}; the other workloads are {' and '.join(EXPORTABLE)}") from None


@click.command()
@click.argument("workload")
@click.argument("graph")
@click.option(
    "--target",
    required=True,
    type=click.Choice(["cuda", "hip", "opencl"], case_sensitive=False),
    help="What the program runs on. Exporting needs no device.",
)
@click.option("-o", "--output", required=True, type=flags.FILE, metavar="DIR", help="The folder to write.")
@click.option("--source", metavar="ID", help="bfs: an id, or random. Default: the first vertex.")
@click.option("--iterations", type=click.IntRange(0), help="pagerank: do exactly this many. Default: 20.")
@flags.steps
@model_flags.weights
@model_flags.architecture
@flags.common
@flags.reading
def export(
    workload: str, graph: str, target: str, output: Path, steps: tuple[str, ...], **shared: Any
) -> None:
    """Write a stand-alone GPU program, for profilers and simulators.

    WORKLOAD is bfs, pagerank, or a model as for infer. In DIR, `make run` builds the program, runs it, and
    checks its result against the CPU's. For GPGPU-Sim, export for cuda and see the README in DIR.

    \b
    graphmill export gcn cora --mode mp --target cuda -o gcn-mp
    """
    from ..measure.export.folder import destination, plan_of, write_folder
    from ..measure.export.workloads import EXPORTABLE
    from ..measure.inference_job import InferenceJob, Runner
    from .invocation import invocation

    own_flags = {name: one.option for name, one in EXPORTABLE.items()}
    own = own_flags.get(workload.lower())
    others = [name for name in own_flags.values() if name != own] + (model_flags.flag_names() if own else [])
    model_flags.refuse_typed(others, workload)
    for name in others:
        del shared[name]
    options, seed = {own or "mode": shared.pop(own or "mode")}, shared["seed"]
    if not own and ".py:" not in workload:
        _check_name(workload)
    chosen = None if own else model_flags.ModelFlags.take(workload, shared)
    with invocation(graph, steps, shared) as call:
        folder = destination(output, [*call.inputs, *(chosen.files if chosen else [])])
        loaded = chosen.load() if chosen else None
        original = call.read()
        exported: Any = workload.lower()
        if chosen:
            model, data = chosen.complete(call, original, loaded)
            job = InferenceJob(model, original, data.features, call.steps, Runner())
            exported, original, call.steps, options["features"] = (
                job.model,
                job.graph,
                job.steps,
                job.features,
            )
        prepared = call.prepare(original)
        if own == "source":
            options[own], *more = _sources(prepared, options[own], 1, seed, None)
            if more:
                raise InputError("an exported search has one source")
        plan = plan_of(exported, prepared, target, **options)
        program = write_folder(plan, prepared, target, folder)
        kernels = list(dict.fromkeys(launch.kernel for launch in program.launches))
        size = sum(values.nbytes for values in program.data.values())
        facts = {"workload": plan.title, "target": target, "kernels": kernels, "data_bytes": size}
        call.report |= {"export": facts, "output": str(output)}
        call.paragraphs.append(f"Program\n{printing.facts(facts)}")
        call.paragraphs.append(f"Wrote {output}; `make run` there builds and checks it")
