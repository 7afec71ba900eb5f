"""Whole processes: the first and the second run after installing, and help.

A copy of the package is prepared as an install prepares it, with bytecode and the common kernels. Each
first run starts with an empty cache, and the second run has whatever the first one left there. The target is
a first run of at most three times the second.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import graphmill as gm

from .timing import best_of, markdown_table, seconds_of


def _graphs(settings):
    people = settings.scratch / "people.csv"
    people.write_text("from,to\n" + "".join(f"p{row % 97},p{row % 89}\n" for row in range(1000)))
    names = ("graphs/web-NotreDame.txt.gz", "planetoid/ind.cora.x") if settings.data else ()
    return [people, Path("kron:12"), *(settings.data.absolute() / name for name in names)]


def measure(settings):
    home = Path(tempfile.mkdtemp(dir=settings.scratch))
    shutil.copytree(Path(gm.__file__).parent, home / "graphmill", ignore=shutil.ignore_patterns("_kernels"))
    compileall.compile_dir(home, quiet=1)

    def run(*arguments, cache=None, **variables):
        variables |= {"PYTHONPATH": str(home), "GRAPHMILL_CACHE_DIR": cache or tempfile.mkdtemp(dir=home)}
        command, environment = [sys.executable, "-m", "graphmill", *arguments], os.environ | variables
        return seconds_of(lambda: subprocess.run(command, env=environment, capture_output=True, check=True))

    def twice(*arguments, rounds=settings.rounds, **variables):
        caches = [tempfile.mkdtemp(dir=home) for _ in range(rounds)]
        times = [[run(*arguments, cache=cache, **variables) for _ in range(2)] for cache in caches]
        first, second = map(min, zip(*times, strict=True))
        return [f"{first:.2f}", f"{second:.2f}", f"{first / second:.1f}"]

    precompiling, graphs = run("precompile", "common"), _graphs(settings)
    rows = [
        [f"`{work} {graph.name}`", *twice(*work.split(), graph)]
        for work in ("run bfs", "run pagerank", "infer gcn")
        for graph in graphs
    ]
    bare = twice("run", "bfs", graphs[0], rounds=1, GRAPHMILL_PRECOMPILED="0")
    rows.append([f"`run bfs {graphs[0].name}`, with nothing precompiled", *bare])
    (helping,) = best_of({"help": lambda: run("--help")}, settings.rounds).values()
    return (
        f"{markdown_table(['command', 'first, seconds', 'second, seconds', 'ratio'], rows)}\n\n"
        f"- Precompiling the common kernels takes {precompiling:.0f} s.\n"
        f"- `--help` takes {helping:.2f} s (target: at most 0.3)."
    )
