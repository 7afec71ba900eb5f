"""Run the benchmarks, and write their tables into docs/performance.md."""

import argparse
import importlib
import os
import re
import tempfile
from importlib import metadata
from pathlib import Path

import graphmill as gm
from graphmill.io.output import Outputs
from graphmill.measure.environment import environment

from . import graphs
from .peers import Gap

SUITES = [
    *("algorithms", "paths", "structure", "python_users", "gnn", "gnn_process"),
    *("reordering", "blocking", "reconstruction", "reading", "start_up"),
    *("building", "partitioning", "dispatching", "sampling", "sampled_training", "quantizing", "lossy"),
    *("tuning", "scaling", "growth"),
]


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add(
        "--gap",
        type=Path,
        help="a folder of built GAP Benchmark Suite programs: bfs, pr, pr_spmv, cc, sssp, bc, tc",
    )
    add(
        "--data",
        type=Path,
        default=os.environ.get("GRAPHMILL_TEST_DATA"),
        help="default: $GRAPHMILL_TEST_DATA",
    )
    add("--suites", nargs="+", choices=SUITES, default=SUITES)
    add("--graphs", nargs="+", default=graphs.DEFAULT, help="generators, FLA or web-NotreDame")
    add("--small-graphs", nargs="+", default=graphs.SMALL, help="the same, for the suite `structure`")
    add("--lines", type=int, default=10_000_000, help="edges in the files that are read")
    add("--gnn-scale", type=float, default=1.0, help="below 1, smaller stand-ins and one hidden width")
    add("--scale", type=float, default=1.0, help="below 1, smaller tables, partitions and samples")
    add("--jobs", nargs="+", default=[""], help="for the suite `growth`: parts of names, such as reorder:")
    add("--threads", type=int, default=2)
    add("--rounds", type=int, default=3)
    add("--page", type=Path, default=Path(__file__).parent.parent / "docs" / "performance.md")
    settings = parser.parse_args()
    if missing := [name for name in settings.graphs if name in graphs.FILES and not settings.data]:
        print(f"Leaving out {' and '.join(missing)}: they need --data.")
    for names in (settings.graphs, settings.small_graphs):
        names[:] = [name for name in names if settings.data or name not in graphs.FILES]
    if absent := [name for name in Gap.PROGRAMS if settings.gap and not (settings.gap / name).is_file()]:
        parser.error(f"{settings.gap} lacks the programs {', '.join(absent)}")
    return settings


def _machine():
    facts = environment()
    installed = {
        package.name.lower().replace("_", "-"): package.version for package in metadata.distributions()
    }
    names = ("Numba", "NumPy", "SciPy", "PyArrow", "DuckDB", "pymetis", "KaMinPar", "NetworKit", "igraph")
    names += ("NetworkX", "torch", "torch-geometric", "DGL")
    packages = ", ".join(f"{name} {installed[name.lower()]}" for name in names if name.lower() in installed)
    return (
        f"{facts['processor']}, {facts['cores']} cores, {facts['memory_bytes'] / 2**30:.0f} GiB, "
        f"{facts['system']}; {facts['threads']} threads for every side that can use them. "
        f"Python {facts['python']}, {packages}."
    )


def _replace_section(page, name, text):
    opening, closing = f"<!-- {name} -->", f"<!-- end of {name} -->"
    section, content = f"{opening}\n{text}\n{closing}", page.read_text() if page.exists() else ""
    content, found = re.subn(f"{opening}.*?{closing}", lambda _: section, content, flags=re.DOTALL)
    with Outputs() as outputs, outputs.open(page) as file:
        file.write((content if found else f"{content}\n{section}\n").encode())


def main():
    settings = _arguments()
    gm.set_threads(settings.threads)
    os.environ["GRAPHMILL_MIRROR"] = "none"  # data sets come from --data
    with tempfile.TemporaryDirectory() as scratch:
        settings.scratch = Path(scratch)
        for suite in settings.suites:
            text = importlib.import_module(f"{__package__}.{suite}").measure(settings)
            print(f"\n{text}\n", flush=True)
            _replace_section(settings.page, suite, text)
    _replace_section(settings.page, "machine", _machine())


try:
    main()
except gm.GraphmillError as error:
    raise SystemExit(f"benchmarks: {error}") from None
