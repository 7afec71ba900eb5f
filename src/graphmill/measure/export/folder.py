"""The exported folder."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ... import __version__
from ...errors import InputError
from ...gnn.model import Model
from ...graph.graph import Graph, require_graph
from ...io.folders import OutputFolder
from ...io.options import WriteOptions
from ...io.output import Outputs
from ...io.results import write_table
from ...runtime.checks import one_of
from ...runtime.gpu.sources import prelude, type_names
from ...runtime.phases import phase, progress
from ...wording import printable
from . import text
from .host import HostProgram
from .workloads import EXPORTABLE, Plan, model_plan

TARGETS = ("cuda", "hip", "opencl")
_PROGRAMS = ("program", "program-simulator")  # what the Makefiles build


def destination(path: Path, inputs: Iterable[str | Path] = ()) -> OutputFolder:
    return OutputFolder(path, "export", inputs, _PROGRAMS)


def plan_of(workload: str | Model, graph: Graph, target: str, **options: Any) -> Plan:
    """An option that is None was not given."""
    require_graph(graph)
    if isinstance(workload, Model):
        name, accepted = workload.name, ["features", "mode"]
    elif isinstance(workload, str) and workload in EXPORTABLE:
        name, accepted = workload, [EXPORTABLE[workload].option]
    else:
        names = ", ".join(f'"{name}"' for name in EXPORTABLE)
        raise InputError(f"a workload is {names} or a model from graphmill.gnn, not {workload!r}")
    given = {key: value for key, value in options.items() if value is not None}
    if foreign := [key for key in given if key not in accepted]:
        raise InputError(f"{foreign[0]} does not apply to {name}")
    if graph.num_vertices == 0:
        raise InputError("the graph has no vertices, so there is nothing to export")
    with phase("record"):
        if isinstance(workload, Model):
            return model_plan(target, graph, workload, **given)
        return EXPORTABLE[workload].plan(target, graph, **given)


def _readme(plan: Plan, program: HostProgram, graph: Graph, target: str) -> str:
    return text.filled(
        "README.md.in",
        version=__version__,
        title=printable(plan.title),
        vertices=f"{graph.num_vertices:,}",
        edges=f"{graph.num_edges:,}",
        kernels=", ".join(dict.fromkeys(f"`{launch.kernel}`" for launch in program.launches)),
        target=text.template(f"{target}.md").strip(),
    )


def write_folder(plan: Plan, graph: Graph, target: str, folder: OutputFolder) -> HostProgram:
    program = HostProgram(plan)
    head = "" if target == "opencl" else '#include "prelude.cuh"\n'  # OpenCL's host joins the two itself
    files = {
        "README.md": _readme(plan, program, graph, target),
        "Makefile": text.template(f"{target}.mk"),
        "main.cpp": program.main,
        "kernels.h": program.declarations,
        "host/types.h": type_names(),
        "host/common.h": text.template("common.h"),
        "host/device.h": text.template("opencl.h" if target == "opencl" else "cuda_or_hip.h"),
        "host/arrays.h": text.template("arrays.h"),
        "kernels/prelude.cuh": prelude(),
        **{f"kernels/{name}": head + source.body for name, source in program.kernels.items()},
    }
    with phase("write"), folder.writing() as root:
        for name in ("host", "kernels", "data"):
            (root / name).mkdir()
        for name, content in files.items():
            (root / name).write_text(content, "utf-8")
        for name, values in program.data.items():
            progress(f"{name}.bin")
            with (root / "data" / f"{name}.bin").open("wb") as file:
                file.write(values.data if values.flags.c_contiguous else values.tobytes())
        ids = graph.ids if graph.order is None else graph.ids[graph.order]
        with Outputs() as outputs:
            write_table({"id": ids}, root / "data" / "ids.csv", outputs, WriteOptions(True))
    return program


def export(
    workload: str | Model,
    graph: Graph,
    folder: str | os.PathLike[str],
    *,
    target: str,
    features: Any = None,
    mode: str | None = None,
    source: int | str | None = None,
    iterations: int | None = None,
) -> None:
    """Write a stand-alone GPU program, which checks itself against the CPU.

    No device is needed.

    Args:
        workload: A model, "bfs" or "pagerank".
        graph: The graph.
        folder: Where to write. If it exists, it must be empty, or an earlier export in which nothing was
            added or edited.
        target: "cuda", "hip" or "opencl".
        features: For a model, as when it is called.
        mode: For a model, as when it is called.
        source: For "bfs". By default it is the first vertex.
        iterations: For "pagerank". By default there are 20.

    Example:
        >>> gm.export("bfs", gm.grid(4), "bfs-cuda", target="cuda")
    """
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise InputError(f"folder must be a path, not {folder!r}")
    target, checked = one_of("target", target, TARGETS), destination(Path(folder))
    plan = plan_of(
        workload, graph, target, features=features, mode=mode, source=source, iterations=iterations
    )
    write_folder(plan, graph, target, checked)
