"""Run the benchmarks, and write a page for each into docs/benchmarks."""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

import graphmill as gm

from . import graphs
from .pages import TITLES, machine, write_page
from .peers import Gap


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
    add("--suites", nargs="+", choices=TITLES, default=list(TITLES))
    add("--graphs", nargs="+", help="generators, NY, FLA or web-NotreDame")
    add("--small-graphs", nargs="+", default=graphs.SMALL, help="the same, for the suite `structure`")
    add("--wide-graphs", nargs="+", default=graphs.WIDE, help="for the suite `wide`: generators or files")
    add("--seed", type=int, default=0, help="for the suite `wide`")
    add("--lines", type=int, default=10_000_000, help="edges in the files that are read")
    add("--gnn-scale", type=float, default=1.0, help="below 1, smaller stand-ins and one hidden width")
    add("--scale", type=float, default=1.0, help="below 1, smaller tables, partitions and samples")
    add(
        "--jobs",
        nargs="+",
        default=[""],
        help="for `growth`, `tuning` and `wide`: parts of names, such as bfs",
    )
    add("--threads", type=int, default=2)
    add("--rounds", type=int, default=3)
    add("--pages", type=Path, default=Path(__file__).parent.parent / "docs" / "benchmarks")
    settings = parser.parse_args()
    settings.headline_graphs = list(settings.graphs or graphs.HEADLINE)
    settings.graphs = settings.graphs or graphs.DEFAULT
    if missing := [name for name in settings.graphs if name in graphs.FILES and not settings.data]:
        print(f"Leaving out {' and '.join(missing)}: they need --data.")
    for names in (settings.graphs, settings.headline_graphs, settings.small_graphs):
        names[:] = [name for name in names if settings.data or name not in graphs.FILES]
    settings.wide_graphs = [name for name in settings.wide_graphs if settings.data or ":" in name]
    if absent := [name for name in Gap.PROGRAMS if settings.gap and not (settings.gap / name).is_file()]:
        parser.error(f"{settings.gap} lacks the programs {', '.join(absent)}")
    return settings


def main():
    settings = _arguments()
    gm.set_threads(settings.threads)
    os.environ["GRAPHMILL_MIRROR"] = "none"  # data sets come from --data
    with tempfile.TemporaryDirectory() as scratch:
        settings.scratch = Path(scratch)
        for suite in settings.suites:
            module = importlib.import_module(f"{__package__}.{suite}")
            results = module.measure(settings)
            print(f"\n{results}\n", flush=True)
            write_page(settings.pages, suite, module.__doc__, results, machine())


try:
    main()
except gm.GraphmillError as error:
    raise SystemExit(f"benchmarks: {error}") from None
