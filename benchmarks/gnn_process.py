"""`graphmill infer` as a whole process: its time beside a PyG script's, and its peak memory."""

import os
import shutil
import subprocess
import sys

import numpy as np

import graphmill as gm
from graphmill import gnn
from graphmill.measure.inference import relative_difference
from graphmill.runtime.extras import require

from .processes import run_python
from .timing import best_of, markdown_table, seconds_of

_PYG_SCRIPT = """
import sys
import torch
from safetensors.torch import load_file
from torch_geometric.datasets import Planetoid
from torch_geometric.nn import GCN

source, weights, *output = sys.argv[1:]
if source.endswith(".pt"):
    x, edge_index = torch.load(source)
else:
    data = Planetoid(source, "Cora")[0]
    x, edge_index = data.x, data.edge_index
state = load_file(weights)
model = GCN(x.shape[1], 16, 2, len(state["convs.1.bias"])).eval()
model.load_state_dict(state)
with torch.inference_mode():
    out = model(x, edge_index)
if output:
    out.numpy().tofile(output[0])
"""


def _run(settings, *arguments):
    environment = os.environ | {"OMP_NUM_THREADS": str(settings.threads)}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def _infer(settings, name):
    folder = ["--data-dir", settings.data] if settings.data else []
    return "-m", "graphmill", "infer", "gcn", name, "--threads", settings.threads, *folder


def _small_graph(settings):
    """Its name, itself, and where PyG finds it. PyG converts Cora once, in the untimed run."""
    if settings.data and (files := list(settings.data.rglob("ind.cora.*"))):
        (raw := settings.scratch / "Cora" / "raw").mkdir(parents=True)
        for path in files:
            shutil.copyfile(path, raw / path.name)
        return "cora", gm.read("cora", data_dir=settings.data), settings.scratch
    name, path = "synthetic:reddit,scale=0.002", settings.scratch / "small.pt"
    data = (graph := gm.read(name)).to_pyg()
    require("torch", "pyg").save((data.x, data.edge_index), path)
    return name, graph, path


def _whole_process(settings):
    name, graph, source = _small_graph(settings)
    weights, found, expected = (
        settings.scratch / one for one in ("gcn.safetensors", "ours.csv", "theirs.bin")
    )
    columns = graph.vertex_columns
    gnn.random_model("gcn", columns["x"].shape[1], outputs=int(columns["y"].max()) + 1).save(weights)
    commands = {
        "ours": (*_infer(settings, name), "--weights", weights),
        "pyg": ("-c", _PYG_SCRIPT, source, weights),
    }
    _run(settings, *commands["ours"], "--values", "embeddings", "-o", found)
    _run(settings, *commands["pyg"], expected)
    ours = np.loadtxt(found, delimiter=",", skiprows=1)[:, 1:].ravel()
    assert relative_difference(ours, np.fromfile(expected, np.float32)) < 1e-4
    sides = {
        side: lambda line=line: seconds_of(lambda: _run(settings, *line)) for side, line in commands.items()
    }
    times = best_of(sides, settings.rounds)
    return [
        f"`infer gcn {name}`, seconds",
        f"{times['ours']:.2f}",
        f"{times['pyg']:.2f} for the PyG script",
        f"**{times['pyg'] / times['ours']:.1f}x** faster",
        "at least 4",
    ]


def _peak_memory(settings):
    name = "synthetic:reddit" + f",scale={settings.gnn_scale:g}" * (settings.gnn_scale != 1)
    _run(settings, *_infer(settings, "synthetic:reddit,scale=0.002"))  # so that no compiler is in the peak
    done = run_python(*_infer(settings, name), "--json")
    peak, report = done.peak, done.report
    vertices, edges, width = (
        report["graph"]["vertices"],
        report["graph"]["edges"],
        report["model"]["widths"][0],
    )
    held = 8 * (vertices + 1) + 4 * 2 * edges + 4 * vertices * width  # offsets, arcs and features
    return [
        f"`infer gcn {name}`, peak resident MB",
        f"{peak / 1e6:,.0f}",
        f"{held / 1e6:,.0f} of graph and features",
        f"**{peak / held:.2f}x** as much",
        "under 2",
    ]


def measure(settings):
    rows = [_whole_process(settings), _peak_memory(settings)]
    return markdown_table(["whole process", "graphmill", "beside", "ratio", "target"], rows)
