"""From a text file to a Graph, beside `scipy.io.mmread(...).tocsr()`; and reopening the store.

The file has random edges in random order among a million vertices, and is in the page cache. Each read is a
new process that has already read a small file. Peak memory is counted from there, and in the last column
from a bare interpreter, which adds about 100 MB for Numba. The targets are SciPy's time, 32 bytes an edge,
and a tenth of the time for a store.
"""

import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
from pyarrow import csv

import graphmill as gm

from .timing import best_of, markdown_table, milliseconds

# Each side runs in a new process, which first reads a small file so that imports are behind it.
_PROGRAM = """
import json, re, sys, time
side, threads, small, large = sys.argv[1:]
def memory(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
bare = memory("VmRSS")
if side == "scipy":
    import scipy.io, scipy.io._fast_matrix_market as reader
    reader.PARALLELISM = int(threads)
    load = lambda path: scipy.io.mmread(path).tocsr()
else:
    import graphmill as gm
    gm.set_threads(int(threads))
    load = gm.read
load(small)
before = memory("VmRSS")
start = time.perf_counter()
result = load(large)
seconds = time.perf_counter() - start
print(json.dumps([seconds, memory("VmHWM") - before, memory("VmHWM") - bare]))
"""
_SMALL_EDGES = 100_000


def _write(folder, name, edges, weighted):
    """Edges in random order, which is the hard case, as an edge list and as Matrix Market."""
    random, size = np.random.default_rng(0), max(edges // 10, 1)
    columns = [random.integers(1, size + 1, edges) for _ in range(2)]
    if weighted:
        columns.append(random.random(edges))
    field = "real" if weighted else "pattern"
    banner = f"%%MatrixMarket matrix coordinate {field} general\n{size} {size} {edges}\n"
    for suffix, header in [(".txt", ""), (".mtx", banner)]:
        with (folder / f"{name}{suffix}").open("wb") as file:
            file.write(header.encode())
            table = pa.table(columns, names=list("abc")[: len(columns)])
            csv.write_csv(table, file, csv.WriteOptions(include_header=False, delimiter=" "))
    order = np.argsort(columns[0], kind="stable")
    for suffix in (".txt", ".mtx"):
        graph = gm.read(folder / f"{name}{suffix}")
        found = [*graph.edges(), graph.weights][: len(columns)]
        assert all(np.array_equal(part, column[order]) for part, column in zip(found, columns, strict=True))
    gm.write(graph, folder / f"{name}.gm")


def measure(settings):
    folder, rows = settings.scratch, []
    for weighted in (False, True):
        _write(folder, "small", _SMALL_EDGES, weighted)
        _write(folder, "large", settings.lines, weighted)
        peaks = {}

        def run(side, suffix, peaks=peaks):
            files = [folder / f"{name}{suffix}" for name in ("small", "large")]
            command = [sys.executable, "-c", _PROGRAM, side, str(gm.get_threads()), *files]
            seconds, *peaks[side, suffix] = json.loads(subprocess.check_output(command))
            return seconds

        cases = {
            ("scipy", ".mtx"): "SciPy, .mtx",
            ("graphmill", ".mtx"): "graphmill, .mtx",
            ("graphmill", ".txt"): "graphmill, edge list",
            ("graphmill", ".gm"): "graphmill, store",
        }
        times = best_of({case: lambda case=case: run(*case) for case in cases}, settings.rounds)
        for case, label in cases.items():
            rows.append(
                [
                    f"{label}, {'16-digit weights' if weighted else 'no weights'}",
                    milliseconds(times[case]),
                    f"{times[case] / times['scipy', '.mtx']:.2f}",
                    *(f"{peak / settings.lines:.1f}" for peak in peaks[case]),
                ]
            )
    header = [f"{settings.lines:,} edges", "ms", "time / SciPy's", "peak bytes an edge", "with imports"]
    return markdown_table(header, rows)
