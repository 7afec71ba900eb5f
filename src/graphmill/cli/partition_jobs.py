"""The work of `graphmill partition`, for each format. The flags are checked before the graph is read."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.open_files import scratch_in
from ..io.folders import OutputFolder
from ..io.output import check_destination
from ..io.streams import is_stdout, is_stream, regular_file
from ..preprocess.partition._base import Partitioning
from ..preprocess.partition._metrics import balance
from ..preprocess.partition._result import COMMAND, Partition, names_table
from ..preprocess.partition._running import partitioner, refuse_limit, run
from ..preprocess.partition._saved import MANIFEST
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

    def result(self, graph: Graph, step: Partitioning | None) -> Partition:
        if step:
            return run(graph, step)
        with regular_file(self.saved or Path()) as saved:
            return Partition.read(saved, graph, parts=self.parts, extend=self.extend)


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
        result = request.result(call.prepare(call.read()), step)
        call.page.show_parts(result.owners)
        _report(call, result.step, result.kind, result.parts, result.metrics)
        if folder:
            result._write_folder(folder, request.lossy)
        elif output:
            result._write_assignment(output, escape)
    if output:
        call.wrote(output)


def written_metrics(summary: Mapping[str, Any]) -> dict[str, float]:
    """Of DistDGL's own parts. Each halo vertex there is a source, whose value is sent once."""
    found = {name: summary[name] for name in ("edge_cut", "balance") if name in summary}
    found["vertex_balance"] = summary["balance"]
    if "edges_by_part" in summary:
        found["edge_balance"] = balance(np.array(summary["edges_by_part"]))
        found["halo_size"] = found["communication_volume"] = sum(summary["halo_by_part"])
    if "type_balance" in summary:
        found["type_balance"] = summary["type_balance"]
    return found


def to_distdgl(
    call: Invocation, request: Request, output: Path, engine: str, master: str | None, unchanged: str | None
) -> None:
    """`unchanged` is the graph's source, unless a flag changes the graph. A folder is then streamed."""
    from ..dispatch.job import Job, _one_owner
    from ..dispatch.sources import is_folder

    def job_for(parts: int | None, **choice: Any) -> Job:
        choice |= {"lossy": request.lossy, "inputs": call.inputs}
        return Job(output, parts, seed=request.seed, engine=engine, master=master, **choice)

    saved, source = request.saved, unchanged if unchanged and is_folder(unchanged) else None
    call.require_no_limit("--format distdgl of a graph that is no built or chunked folder", not source)
    is_theirs = saved and not request.extend and os.path.isdir(saved) and not (saved / MANIFEST).exists()
    if is_theirs:
        job = job_for(request.parts, saved=saved)
    else:  # the job for an assignment of ours only checks the flags, since its parts are not known yet
        job = job_for(1) if saved else job_for(request.parts, method=request.method)
    step: Partitioning | None = job._step
    extra: dict[str, float] = {}
    if step and call.is_limited:
        refuse_limit(step)
    if is_theirs or (job._step and not job._step.balance_train):
        if call.is_limited:
            notice("--memory-limit is not used: DistDGL's files are written one part at a time in any case")
        summary = job.run(source or call.prepare(call.read()))
        if source:
            call.report["graph"] = {
                "vertices": summary["vertices"],
                "edges": summary["edges"],
                "directed": True,
            }
            call.paragraphs.append(
                f"{source}: {summary['vertices']:,} vertices, {summary['edges']:,} edges, directed"
            )
    else:
        graph = call.prepare(call.read())
        result = request.result(graph, step)
        if result.step:
            _one_owner(result.step)
        elif result.kind != "edge-cut":
            raise InputError(f"DistDGL needs one owner for each vertex, but {saved} assigns edges")
        call.page.show_parts(result.owners)
        step, extra = (
            result.step,
            {name: value for name, value in result.metrics.items() if name == "train_balance"},
        )
        summary = (job_for(result.parts) if saved else job).run(source or graph, result.assignment)
    _report(call, step, "edge-cut", summary["parts"], written_metrics(summary) | extra)
    call.report["distdgl"] = summary
    call.wrote(output)
