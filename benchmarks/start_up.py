"""Whole processes: help, and a small BFS with and without compiled kernels in the cache."""

import os
import subprocess
import sys
import tempfile

import graphmill as gm

from .timing import best_of, markdown_table, seconds_of


def measure(settings):
    graph = settings.data / "mtx" / "chesapeake.mtx" if settings.data else settings.scratch / "grid.mtx"
    if not settings.data:
        gm.write(gm.grid(6), graph)
    caches = []

    def run(*arguments, fresh=False):
        if fresh:
            caches.append(tempfile.mkdtemp(dir=settings.scratch))
        environment = os.environ | {"GRAPHMILL_CACHE_DIR": caches[-1]}
        command = [sys.executable, "-m", "graphmill", *arguments]
        return seconds_of(lambda: subprocess.run(command, env=environment, capture_output=True, check=True))

    sides = {
        (f"`run bfs {graph.name}`, the first time ever", 15): lambda: run("run", "bfs", graph, fresh=True),
        (f"`run bfs {graph.name}`, afterwards", 1.5): lambda: run("run", "bfs", graph),
        ("`--help`", 0.3): lambda: run("--help"),
    }
    rows = [
        [label, f"{seconds:.2f}", str(target)]
        for (label, target), seconds in best_of(sides, settings.rounds).items()
    ]
    return markdown_table(["command", "seconds", "target"], rows)
