"""A fixture that runs a test on every engine."""

import pytest

import graphmill as gm


@pytest.fixture(params=["cpu", "blocks", "disk", pytest.param("opencl", marks=pytest.mark.opencl)])
def on_engine(request, tmp_path, always_blocks):
    """Makes a device current, and gives a function that lays a graph out for the engine."""

    def laid_out(graph):
        if request.param in ("blocks", "disk"):
            graph = gm.prepare(graph, "reorganize:nxgraph,intervals=3")
        if request.param == "disk":
            gm.write(graph, tmp_path / "graph.gm")
            graph = gm.read(tmp_path / "graph.gm", memory_limit="16M")
        return graph

    with gm.on_device("opencl" if request.param == "opencl" else "cpu"):
        yield laid_out
