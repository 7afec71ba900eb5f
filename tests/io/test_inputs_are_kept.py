"""No graph that comes from a file can be written over that file, whatever was done to it in between."""

import numpy as np
import pytest

import graphmill as gm

TEXT = "src,dst,weight\n" + "".join(f"{n},{(n * 7 + 1) % 40},1\n" for n in range(40))
CHANGES = {
    "to_undirected": lambda graph: graph.to_undirected(merge="sum"),
    "subgraph": lambda graph: graph.subgraph(graph.ids[:9]),
    "drop_isolated": lambda graph: graph.drop_isolated(),
    "relabel": lambda graph: graph.relabel(),
    "with_weights": lambda graph: graph.with_weights(None),
    "part": lambda graph: gm.partition(graph, "hash", parts=2).part(0),
} | {
    step: lambda graph, step=step: gm.prepare(graph, step)
    for step in (
        "reorder:dbg",
        "reorganize:grid",
        "sparsify:dropedge",
        "quantize:binary-dgcnn",
        "sample:sage",
    )
}


@pytest.mark.parametrize(
    ("change", "bipartite"),
    [(name, False) for name in CHANGES] + [("relabel", True), ("part", True), ("sparsify:dropedge", True)],
)
def test_the_file_is_refused(tmp_path, change, bipartite):
    path = tmp_path / "edges.csv"
    path.write_text(TEXT)
    graph = gm.read(path, bipartite=bipartite)
    graph = graph.with_columns(vertex={"x": np.eye(graph.num_vertices, dtype=np.float32)})
    with pytest.raises(gm.OutputError, match="input"):
        gm.write(CHANGES[change](graph), path, lossy=True)
    assert path.read_text() == TEXT
