"""Each parser: its samples, and how a damaged one is opened and then used a little."""

import dataclasses
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

import graphmill as gm
from graphmill.cli.main import cli
from graphmill.construct.drafting import draft
from graphmill.construct.repartition import repartition
from graphmill.graph.stored import parse_size
from graphmill.io import features, generators
from graphmill.io.datasets.archives import unpack

from . import samples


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


def _stream(path):
    with tempfile.TemporaryDirectory() as folder:
        gm.write(gm.read(path, memory_limit="256M"), f"{folder}/copy.gm")
        _read(f"{folder}/copy.gm")


def _text(path):
    return path.read_bytes().decode(errors="surrogateescape")  # as an argument arrives


def _features(path):
    graph = samples.graph()
    assert features.read_features(path, graph).shape[0] == graph.num_vertices
    try:
        labels = features.read_labels(path, graph)
    except gm.InputError:  # most feature files hold no labels
        return
    assert len(labels["y"]) == graph.num_vertices


def _weights(path):
    model = gm.gnn.load(path.name, path)
    graph = samples.graph()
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


def _generate(path):
    if (graph := generators.generate(_text(path), 0)) is not None:
        use_graph(graph)


_TOML = 'threads = 2\nundirected = true\nseparator = ","\n\n[run]\nprep = ["reorder:dbg"]\niterations = 20\n'
_GENERATORS = ("kron:3,edge_factor=2,weights=true,seed=1", "urand:3", "grid:3,weights=false")

TARGETS = {
    "edge-list": Target(samples.edge_lists, _read),
    "compressed": Target(samples.compressed, _read),
    "matrix-market": Target(samples.matrix_market, _read),
    "metis": Target(samples.metis, _read),
    "dimacs": Target(samples.dimacs, _read),
    "adjacency": Target(samples.adjacency, _read),
    "graphalytics": Target(samples.graphalytics, _read),
    "linqs": Target(samples.linqs, _read),
    "planetoid": Target(samples.planetoid, _read),
    "reddit": Target(samples.reddit, partial(_read, format="reddit")),
    "npz": Target(samples.npz, _read),
    "parquet": Target(samples.parquet_edges, _read),
    "store": Target(samples.stores, _store),
    "prepared-store": Target(samples.prepared_stores, _store),
    "memory-limit": Target(samples.streamed, _stream),
    "features": Target(samples.features, _features),
    "weights": Target(samples.weights, _weights),
    "archive": Target(samples.archives, _unpack),
    "nsight": Target(partial(samples.profiles, "ncu-*"), _profiles),
    "nvprof": Target(partial(samples.profiles, "nvprof-*"), _profiles),
    "rocprof": Target(samples.rocprof, _profiles),
    "simulator": Target(partial(samples.profiles, "gpgpusim*"), _profiles),
    "step": Target(samples.steps, lambda path: str(gm.step(_text(path)))),
    "size": Target(
        partial(samples.single, "", "512M", "1.5 GiB"), lambda path: parse_size("it", _text(path))
    ),
    "generator": Target(partial(samples.single, "", *_GENERATORS), _generate),
    "toml": Target(partial(samples.single, ".toml", _TOML), _toml),
    "assignment": Target(samples.assignments, _assignment),
    "build-config": Target(samples.build_inputs, _build, slice(1)),
    "build-tables": Target(samples.build_inputs, _build, slice(1, None)),
    "build-statistics": Target(samples.saved_statistics, _build, slice(1, 2)),
    "repartition": Target(samples.unevenly_cut, lambda path: repartition(str(path))),
    "output-manifest": Target(samples.output_manifest, _reuse_folder),
    "build-init": Target(lambda: [samples.tables()], _draft),
    "chunked": Target(samples.chunked, _read),
    "built": Target(samples.built, _read),
    "dispatch": Target(samples.chunked, partial(_dispatch, parts=2)),
    "distdgl": Target(samples.distdgl, _read),
    "distdgl-assignment": Target(
        samples.distdgl_assignments, lambda path: _dispatch(samples.graph(), assignment=path)
    ),
}
