"""What merging shared neighbours saves: additions, and the time of a model.

The speed-up is that of a two-layer GIN, 128 wide, as `--compare` measures it; less than 1 is a loss.
Where merging promises too little in a mode, the model runs on the plain edges.
"""

import numpy as np

import graphmill as gm
from graphmill.measure.losses import no_notices

from .timing import markdown_table, milliseconds

FILES = ["facebook_combined", "ca-AstroPh"]
WIDTH = 128


def _row(name, graph, step):
    gm.prepare(gm.kronecker(6), step)  # compiles
    prepared = gm.prepare(graph, step)
    record, model = prepared.history[-1], gm.gnn.random_model("gin", WIDTH, hidden=WIDTH)
    x = gm.gnn.Features(np.random.default_rng(0).random((graph.num_vertices, WIDTH), np.float32))
    speedups = []
    for mode in ("fused", "mp"):
        expected = model(graph, x, mode=mode)
        assert np.abs(model(prepared, x, mode=mode) - expected).max() <= 1e-4 * np.abs(expected).max()
        speedups.append(gm.compare(lambda on, mode=mode: model(on, x, mode=mode), graph, prepared).speedup)
    fewer = record.counts["additions_before"] / record.counts["additions_after"]
    return [
        f"{name}, {record.step}",
        milliseconds(record.seconds),
        *(f"{x:.2f}x" for x in (fewer, *speedups)),
    ]


@no_notices()
def measure(settings):
    graphs = {name: gm.read(name) for name in ["kron:14" if settings.scale >= 1 else "kron:8"]}
    if settings.data:
        files = {name: settings.data / "graphs" / f"{name}.txt.gz" for name in FILES}
        graphs = {name: gm.read(path, undirected=True) for name, path in files.items()} | graphs
    rows = [
        _row(name, graph, f"reconstruct:{method}")
        for name, graph in graphs.items()
        for method in ("hag", "graphact")
    ]
    return markdown_table(["", "Cost, ms", "Fewer additions", "Speed-up, `fused`", "Speed-up, `mp`"], rows)
