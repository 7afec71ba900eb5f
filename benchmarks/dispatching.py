"""`graphmill gs-partition` beside the `graphmill build` that made its input.

The parts are read back and compared with the build: every id, edge and vertex feature.
"""

import shutil

import numpy as np

import graphmill as gm

from .building import _EDGES, _NODES, _build, _run, write_tables
from .timing import markdown_table

_PARTS, _MANY_PARTS = 8, 512


def _dispatch(built, output, parts, threads):
    flags = ("--input-path", built, "--output-path", output, "--num-parts", parts, "--threads", threads)
    return _run(output, "-m", "graphmill", "gs-partition", *flags, "--partition-algorithm", "random")


def _verify(built, output):
    """The parts, joined again, are the built graph: every id, edge and feature row."""
    found = gm.read(output)
    assert np.array_equal(found.ids, built.ids) and found.edge_types == built.edge_types
    for relation in built.edge_types:
        assert np.array_equal(found.relation_ends(relation), built.relation_ends(relation))
    for name, values in built.vertex_columns.items():
        assert np.array_equal(found.vertex_columns[name], values)


def _size(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def measure(settings):
    folder, threads = settings.scratch / "dispatching", settings.threads
    nodes, edges = (max(100, int(count * settings.scale)) for count in (_NODES, _EDGES))
    config, many = write_tables(folder / "tables", nodes, edges), min(_MANY_PARTS, nodes // 4)
    built, few_parts, many_parts = outputs = [folder / name for name in ("built", "few", "many")]
    rounds = [
        (
            _build(config, built, threads),
            _dispatch(built, few_parts, _PARTS, threads),
            _dispatch(built, many_parts, many, threads),
        )
        for _ in range(settings.rounds)
    ]
    build, few, most = results = [
        (min(one[0] for one in side), max(one[1] for one in side)) for side in zip(*rounds, strict=True)
    ]
    graph = gm.read(built)
    assert (graph.num_vertices, graph.num_edges) == (nodes, 2 * edges)
    for output in (few_parts, many_parts):
        _verify(graph, output)
    names = ["`graphmill build`", *(f"`graphmill gs-partition`, {parts} parts" for parts in (_PARTS, many))]
    rows = [
        [name, f"{seconds:.1f}", f"{peak / 1e9:.2f}", f"{_size(output) / 1e9:.2f}"]
        for name, (seconds, peak), output in zip(names, results, outputs, strict=True)
    ]
    shutil.rmtree(folder)
    return (
        f"Whole processes, on {nodes:,} nodes with three features, and {edges:,} edges and their reverses, "
        "split by `random`.\n\n"
        f"{markdown_table(['', 'seconds', 'peak GB', 'GB written'], rows)}\n\n"
        f"- Splitting {_PARTS} ways and dispatching takes **{few[0] / build[0]:.2f}x** the time of the build "
        f"(target: at most 1), and peaks at {few[1] / 1e9:.2f} GB (target: under 1.5).\n"
        f"- {many} parts take {most[0] / few[0]:.1f}x as long as {_PARTS}."
    )
