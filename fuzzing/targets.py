"""Each parser: its samples, and how a damaged one is opened and then used a little."""

import dataclasses
import json
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

import graphmill as gm
from graphmill.cli.main import cli
from graphmill.construct.drafting.writing import draft
from graphmill.construct.repartition import repartition
from graphmill.graph.stored import parse_size
from graphmill.io import features, generators
from graphmill.io.datasets.archives import unpack
from graphmill.io.datasets.registry import data_set

from . import references, samples, text


class Target(NamedTuple):
    samples: Callable[[], list[dict[str, bytes]]]
    use: Callable[[Path], object]
    damaged: slice = slice(None)  # which of a sample's files


def use_graph(graph):
    gm.describe(graph)
    sources, targets = graph.edges()
    assert len(sources) == len(targets) == graph.num_edges, "the edges are not as many as it says"
    assert graph.weights is None or not np.isnan(graph.weights).any(), "a weight is NaN"
    for columns, rows in ((graph.vertex_columns, graph.num_vertices), (graph.edge_columns, graph.num_edges)):
        assert all(len(np.asarray(column)) == rows for column in columns.values()), (
            "a column's length is wrong"
        )
    if graph.num_vertices:
        assert gm.bfs(graph, graph.ids[0])[0] == 0, "the first id names another vertex"


def _read(path, **options):
    use_graph(gm.read(path, **options))


def _text_graph(reference=None):
    return lambda path: use_graph(text.read_graph(path, reference))


def _stream(path):
    with tempfile.TemporaryDirectory() as folder:
        gm.write(gm.read(path, memory_limit="256M"), f"{folder}/copy.gm", lossy=True)
        _read(f"{folder}/copy.gm")


def _text(path):
    return path.read_bytes().decode(errors="surrogateescape")  # as an argument arrives


def _features(path):
    graph = samples.graph()
    assert features.read_vertex_data(path, graph)[0].shape[0] == graph.num_vertices
    try:
        labels = features.read_labels(path, graph)
    except gm.InputError:  # most feature files hold no labels
        return
    assert len(labels["y"]) == graph.num_vertices


def _weights(path):
    model = gm.gnn.load(path.name, path)
    graph = samples.graph()
    graph = gm.prepare(graph, "sparsify:dropedge,rate=0") if model.edge_selections else graph
    graph = graph if model.origin.get("directed", True) else graph.to_undirected(merge="min")
    assert len(model(graph, np.ones((graph.num_vertices, model.inputs), np.float32))) == graph.num_vertices


def _store(path):
    graph = gm.read(path)
    use_graph(graph)
    gm.pagerank(graph, iterations=2)  # which runs over the layouts


def _profiles(path):
    for profile in gm.read_profiles(path):
        json.dumps(dataclasses.asdict(profile), allow_nan=False)


def _toml(path):
    root = click.Context(cli)
    try:
        cli.get_command(root, "run").make_context("run", ["bfs", "grid:2", "--config", str(path)], root)
    except click.ClickException as error:
        raise gm.InputError(error.format_message()) from None


def _assignment(path):
    found = gm.Partition.read(path, samples.graph())
    assert 0 <= found.assignment.min() <= found.assignment.max() < found.parts
    use_graph(found.part(0))


def _build(path):
    with tempfile.TemporaryDirectory() as folder:
        gm.build(path, f"{folder}/built", parts=1)
        _read(f"{folder}/built")


def _draft(path):
    draft(sorted(path.parent.iterdir()), path.parent)


def _dispatch(graph, **options):
    with tempfile.TemporaryDirectory() as folder:
        gm.write_distdgl(graph, f"{folder}/parts", **options)
        _read(f"{folder}/parts")


def _reuse_folder(path):
    gm.partition(samples.graph(), "hash", parts=2).write(path)


def _unpack(path):
    with tempfile.TemporaryDirectory() as folder:
        unpack(path, ("edges.txt",), Path(folder))


def _pyg_note(path):
    data = samples.annotated_graph().to_pyg()
    data[samples.PYG_NOTE] = _text(path)
    use_graph(gm.Graph.from_pyg(data))


def _generate(spec):
    if (graph := generators.generate(spec, 0)) is not None:
        use_graph(graph)


@cache
def _typed_graph():
    ids = {"user": ["ann", "eve"], "item": [7, 8]}
    return gm.HeteroGraph.from_types(ids, {("user", "buys", "item"): (ids["user"], ids["item"])})


def _vertex(typed):
    gm.bfs(_typed_graph(), _typed_graph().id_index.parse(typed))


_ARGUMENTS = {
    "size": partial(parse_size, "it"),
    "generator": _generate,
    "data-set": data_set,
    "vertex": _vertex,
}
_TOML = 'threads = 2\nundirected = true\nseparator = ","\n\n[run]\nprep = ["reorder:dbg"]\niterations = 20\n'

# Our own code takes the bytes or the text apart.
OWN_PARSERS = {
    "edge-list": Target(
        lambda: samples.edge_lists() + samples.unusual_edge_lists(), _text_graph(references.edge_list)
    ),
    "matrix-market": Target(samples.matrix_market, _text_graph(references.matrix_market)),
    "metis": Target(samples.metis, _text_graph(references.metis)),
    "dimacs": Target(samples.dimacs, _text_graph(references.dimacs)),
    "adjacency": Target(samples.adjacency, _text_graph(references.adjacency)),
    "graphalytics": Target(samples.graphalytics, _text_graph()),
    "linqs": Target(samples.linqs, _text_graph()),
    "planetoid": Target(samples.planetoid, _read),
    "store": Target(samples.stores, _store),
    "distdgl": Target(samples.distdgl, _read),
    "integer-text": Target(samples.integer_text, text.read_integers),
    "csv-table": Target(samples.csv_tables, text.read_table),
    "build-init": Target(samples.drafted_tables, _draft),
    "assignment": Target(samples.assignments, _assignment),
    "nsight": Target(partial(samples.profiles, "ncu-*"), _profiles),
    "nvprof": Target(partial(samples.profiles, "nvprof-*"), _profiles),
    "rocprof": Target(samples.rocprof, _profiles),
    "simulator": Target(partial(samples.profiles, "gpgpusim*"), _profiles),
    "line-counts": Target(samples.line_counts, _profiles),
    "step": Target(samples.steps, lambda path: str(gm.step(_text(path)))),
    "argument": Target(samples.arguments, lambda path: _ARGUMENTS[path.name](_text(path))),
}

# A library or a parser above takes them apart, and our code checks and uses the result.
CHECKED_RESULTS = {
    "prepared-store": Target(samples.prepared_stores, _store),
    "memory-limit": Target(samples.streamed, _stream),
    "compressed": Target(samples.compressed, _read),
    "reddit": Target(samples.reddit, partial(_read, format="reddit")),
    "npz": Target(samples.npz, _read),
    "parquet": Target(samples.parquet_edges, _read),
    "features": Target(samples.features, _features),
    "weights": Target(samples.weights, _weights),
    "archive": Target(samples.archives, _unpack),
    "toml": Target(partial(samples.single, ".toml", _TOML), _toml),
    "build-config": Target(samples.build_inputs, _build, slice(1)),
    "build-tables": Target(samples.build_inputs, _build, slice(1, None)),
    "build-statistics": Target(samples.saved_statistics, _build, slice(1, 2)),
    "repartition": Target(samples.unevenly_cut, lambda path: repartition(str(path))),
    "output-manifest": Target(samples.output_manifest, _reuse_folder),
    "chunked": Target(samples.chunked, _read),
    "built": Target(samples.built, _read),
    "dispatch": Target(samples.chunked, partial(_dispatch, parts=2)),
    "distdgl-assignment": Target(
        samples.distdgl_assignments, lambda path: _dispatch(samples.graph(), assignment=path)
    ),
}

# As those, but they need the `pyg` extra.
WITH_TORCH = {
    "checkpoint": Target(samples.checkpoints, _weights),
    "pyg-note": Target(samples.pyg_notes, _pyg_note),
}

TARGETS = OWN_PARSERS | CHECKED_RESULTS | WITH_TORCH
