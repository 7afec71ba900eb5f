"""`graphmill partition`, for each format. The flags are checked before the graph is read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..graph.open_files import scratch_in
from ..io.folders import OutputFolder
from ..io.output import check_destination
from ..io.streams import is_stdout, is_stream, regular_file
from ..preprocess.partition.common.base import Partitioning
from ..preprocess.partition.common.result import COMMAND, Partition, names_table
from ..preprocess.partition.common.running import partitioner, refuse_limit, run
from ..runtime.phases import notice
from ..wording import counted
from . import printing
from .invocation import Invocation


class Request(NamedTuple):
    """It has a `method` or a `saved` assignment."""

    method: str | None
    parts: int | None
    seed: int
    saved: Path | None
    extend: bool
    lossy: bool


def described(step: Partitioning | None, kind: str, parts: int) -> dict[str, Any]:
    method, parameters = (step.method, step.parameters) if step else (None, {})
    return {"method": method, "kind": kind, "parts": parts, "parameters": parameters}


def _report(
    call: Invocation, step: Partitioning | None, kind: str, parts: int, metrics: Mapping[str, float]
) -> None:
    call.report["partition"], call.report["metrics"] = described(step, kind, parts), dict(metrics)
    title = f"{counted(parts, 'part')}, {kind}, {f'by {step.method}' if step else 'as given'}"
    call.paragraphs.append(f"{title}\n{printing.facts(dict(metrics))}")


def to_own_format(call: Invocation, request: Request, output: Path | None, escape: bool) -> None:
    step = partitioner(request.method, parts=request.parts, seed=request.seed) if request.method else None
    if step and call.is_limited:
        refuse_limit(step)
    is_folder = output and not (is_stdout(output) or names_table(output))
    folder = OutputFolder(output, COMMAND, call.inputs) if output and is_folder else None
    if output and not folder:
        check_destination(output, call.inputs)
    with scratch_in(output.parent if output and not is_stream(output) else None):
        graph = call.prepare(call.read())
        if step:
            result = run(graph, step)
        else:
            with regular_file(request.saved or Path()) as saved:
                result = Partition.read(saved, graph, parts=request.parts, extend=request.extend)
        call.page.show_parts(result.owners)
        _report(call, result.step, result.kind, result.parts, result.metrics)
        if folder:
            result.write_folder(folder, request.lossy)
        elif output:
            result.write_assignment(output, escape)
    if output:
        call.wrote(output)


def to_distdgl(
    call: Invocation, request: Request, output: Path, engine: str, master: str | None, unchanged: str | None
) -> None:
    """`unchanged` is the graph's source, unless a flag changes the graph. A folder is then streamed."""
    from ..dispatch.job import Dispatch, written_metrics
    from ..dispatch.sources import is_folder

    folder = unchanged if is_folder(unchanged) else None
    call.require_no_limit("--format distdgl of a graph that is no built or chunked folder", not folder)
    dispatch = Dispatch(output, **request._asdict(), engine=engine, master=master, inputs=call.inputs)
    if dispatch.step and call.is_limited:
        refuse_limit(dispatch.step)
    if dispatch.needs_graph:
        graph = call.prepare(call.read())
        result = dispatch.partition(graph)
        call.page.show_parts(result.owners)
        summary = dispatch.run(folder or graph, result)
        metrics = written_metrics(summary)
        if "train_balance" in result.metrics:
            metrics["train_balance"] = result.metrics["train_balance"]
    else:
        if call.is_limited:
            notice("--memory-limit is not used: DistDGL's files are written one part at a time in any case")
        summary = dispatch.run(folder or call.prepare(call.read()))
        metrics = written_metrics(summary)
        if folder:
            call.describe_graph(summary["vertices"], summary["edges"], directed=True)
    _report(call, dispatch.step, "edge-cut", summary["parts"], metrics)
    call.report["distdgl"] = summary
    call.wrote(output)
