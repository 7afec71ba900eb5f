"""Each main command at its usual benchmark size and at ten times that. `build` has its own suite.

Each command runs once at each size, as a process of its own. Seconds leave out start-up and compilation. MB
is the peak resident size above that of the same command on a tiny graph, which is the last column. That
subtraction distorts two ratios: the tiny run of `profile` already holds the arrays with which it measures
the bandwidth, and METIS runs in a child process, which is smaller than its parent in the tiny run.

`edges` is a skewed, shuffled edge list with a vertex for every ten edges. `GRID` is `grid:1000` and then
`grid:3162`. `REDDIT` is `synthetic:reddit` at scales 1 and 10, and `SMALL` at 0.1 and 1.
"""

import shutil
import sys

import numpy as np
import pyarrow as pa
from pyarrow import csv

import graphmill as gm

from .processes import run_command
from .timing import markdown_table, seconds_of

_EDGES, _EDGES_PER_VERTEX, _CHUNK = 10_000_000, 10, 2_000_000
_TINY = 0.0005  # of the usual size: such a run shows the interpreter's own memory
_COMMANDS = [
    "convert edges.csv edges.gm",
    "convert edges.gm out.mtx",
    "info edges.gm",
    "prep edges.gm --prep reorder:dbg --prep reorganize:nxgraph -o out.gm",
    "run bfs edges.gm --source 0 -o out.csv",
    "run pagerank edges.gm --iterations 10 --report out.html",
    "run components edges.gm --verify",
    "profile run pagerank edges.gm --iterations 10",
    "export pagerank edges.gm --iterations 10 --target cuda -o out",
    "partition edges.gm --method ldg --parts 8 -o out",
    "partition edges.gm --method hdrf --parts 8",
    "partition edges.gm --method random --parts 8 --format distdgl -o out",
    "partition GRID --method metis --parts 8",
    "infer gcn REDDIT -o out.parquet",
    "train gcn SMALL --epochs 5 -o out.safetensors",
    "tune SMALL --workload pagerank --iterations 10 --runs 100",
]


def _write_edges(file, edges):
    """Skewed at both ends, with shuffled labels. Vertex 0 is the largest hub."""
    random, size = np.random.default_rng(0), edges // _EDGES_PER_VERTEX
    labels = np.concatenate([[0], 1 + random.permutation(size - 1)]).astype(np.int32)
    with csv.CSVWriter(file, pa.schema({"src": pa.int32(), "dst": pa.int32()})) as writer:
        for start in range(0, edges, _CHUNK):
            ends = labels[(size * random.random((2, min(_CHUNK, edges - start))) ** 2).astype(np.int32)]
            writer.write(pa.table({"src": ends[0], "dst": ends[1]}))


def _bare_sweep(store):
    """The same reads at random that most commands make, in SciPy: what the caches alone do to the growth."""
    matrix = gm.read(store).to_scipy()
    ones = np.ones(matrix.shape[1])
    return min(seconds_of(lambda: matrix @ ones) for _ in range(3))


def _run_all(scale, settings):
    folder, edges = settings.scratch / "scaling", max(int(_EDGES * scale), 1000)
    generated = {
        "GRID": f"grid:{max(round(1000 * scale**0.5), 10)}",
        "REDDIT": f"synthetic:reddit,scale={max(scale, _TINY):g}",
        "SMALL": f"synthetic:reddit,scale={max(scale / 10, _TINY):g}",
    }
    (outputs := folder / "outputs").mkdir(parents=True)
    _write_edges(folder / "edges.csv", edges)
    places, runs = {"edges": folder, "out": outputs}, {}
    for command in _COMMANDS:
        words = [
            place / word if (place := places.get(word.partition(".")[0])) else generated.get(word, word)
            for word in command.split()
        ]
        runs[command] = done = run_command(*words, "--threads", settings.threads)
        assert "edges." not in command or done.report["graph"]["edges"] == edges
        print(f"{scale:g}x, {command}: {done.working_seconds:.2f} s, {done.peak:,} bytes", file=sys.stderr)
        shutil.rmtree(outputs)
        outputs.mkdir()
    sweep = _bare_sweep(folder / "edges.gm")
    shutil.rmtree(folder)
    return runs, sweep


def measure(settings):
    sizes = min(_TINY, settings.scale / 10), settings.scale, 10 * settings.scale
    _run_all(sizes[0], settings)  # so that no compiler is in a peak
    (tiny, _), (usual, usual_sweep), (large, large_sweep) = (_run_all(scale, settings) for scale in sizes)
    rows = []
    for command in _COMMANDS:
        sides = usual[command], large[command]
        seconds = [side.working_seconds for side in sides]
        megabytes = [max((side.peak - tiny[command].peak) / 1e6, 1) for side in sides]
        rows.append(
            [
                f"`{command}`",
                " / ".join(f"{side.report['graph']['edges'] / 1e6:.3g}" for side in sides),
                " / ".join(f"{one:.2f}" for one in seconds),
                f"{seconds[1] / seconds[0]:.1f}x",
                " / ".join(f"{one:,.0f}" for one in megabytes),
                f"{megabytes[1] / megabytes[0]:.1f}x",
                f"{tiny[command].peak / 1e6:,.0f}",
            ]
        )
    header = ["usual / ten times the size", "M edges", "seconds", "growth", "MB", "growth", "tiny, MB"]
    return (
        f"{markdown_table(header, rows)}\n\nOn the same two edge lists, one matrix-vector product in SciPy "
        f"grows {large_sweep / usual_sweep:.1f}x."
    )
