"""The workloads that the tests of `export` write out, and how they build and run them."""

import importlib.util
import os
import subprocess
from pathlib import Path

import numpy as np

import graphmill as gm
from graphmill.measure.export.folder import export

MODELS = [f"{name}-{mode}" for name in ("gcn", "gin", "sage", "gat") for mode in ("fused", "spmm", "mp")]
WORKLOADS = [*MODELS, "bfs", "pagerank"]
HUB, WIDTH = 17, 5


def rough_graph(size=700, directed=True):
    """A hub whose row gets a whole block, loops, repeats, sinks, a long tail and isolated vertices."""
    random, core = np.random.default_rng(0), size - 40
    src, dst = random.integers(0, core, (2, 9 * size))
    src[:size], dst[-size:] = HUB, HUB
    tail, loops = np.arange(core - 1, size - 10), [3, 3, HUB]
    ends = np.concatenate([src, tail[:-1], loops]), np.concatenate([dst, tail[1:], loops])
    return gm.Graph.from_edges(*ends, random.random(len(ends[0])) + 0.5, np.arange(size), directed)


def features_for(graph):
    return np.random.default_rng(1).normal(size=(graph.num_vertices, WIDTH)).astype(np.float32)


def model_for(name, **settings):
    heads = 2 if name == "gat" else 1
    return gm.gnn.random_model(name, WIDTH, hidden=6, outputs=3, heads=heads, **settings)


def write(workload, graph, folder, target, **settings):
    name, _, mode = workload.partition("-")
    if mode:
        export(
            model_for(name, **settings), graph, folder, target=target, features=features_for(graph), mode=mode
        )
    else:
        export(name, graph, folder, target=target, **{"source": HUB} if name == "bfs" else {"iterations": 5})
    return folder


def pip_pocl():
    """The driver that `pip install "pyopencl[pocl]"` brings, which the system's loader does not see."""
    libraries = Path(importlib.util.find_spec("pyopencl").origin).with_name(".libs")
    return next(libraries.glob("libpocl*.so"), None)


def run(*command, env=None, cwd=None):
    """With the OpenCL driver that the environment names, or else pip's."""
    driver = {"OCL_ICD_VENDORS": str(pip_pocl())} if pip_pocl() else {}
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFLAGS"))}
    return subprocess.run(
        list(map(str, command)),
        env=driver | inherited | (env or {}),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
    )


def make(folder, *arguments):
    done = run("make", *arguments, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr
