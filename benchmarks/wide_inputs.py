"""One graph of the wide benchmark, as each library holds it."""

from functools import cached_property

import numpy as np
import pyarrow as pa
from pyarrow import csv

import graphmill as gm
from graphmill.runtime.extras import require

from . import graphs
from .peers import NetworKit


class Forms:
    """A simple graph with the ids 0..n-1. Only `heavy` has weights."""

    def __init__(self, graph):
        self.graph, self.size = graph, graph.num_vertices
        self.edges = np.stack(graph.edges(), axis=1)

    @cached_property
    def matrix(self):
        matrix = self.graph.to_scipy().astype(np.float64)
        matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
        return matrix.sorted_indices()

    @cached_property
    def heavy(self):
        return Forms(graphs.with_weights(self.graph))

    @cached_property
    def igraph(self):
        graph = require("igraph", "bench").Graph(self.size, self.edges, self.graph.directed)
        if self.graph.weights is not None:
            graph.es["weight"] = self.graph.weights.tolist()
        return graph

    @cached_property
    def networkx(self):
        return self.graph.to_networkx()

    @cached_property
    def networkit(self):
        return NetworKit(self.graph).graph

    @cached_property
    def rustworkx(self):
        rustworkx = require("rustworkx", "bench")
        graph = rustworkx.PyDiGraph() if self.graph.directed else rustworkx.PyGraph()
        graph.add_nodes_from(range(self.size))
        weights = np.ones(len(self.edges)) if self.graph.weights is None else self.graph.weights
        graph.add_edges_from(list(zip(*self.edges.T.tolist(), weights.tolist(), strict=True)))
        return graph


class Input:
    """`name` is a generator, or a file in the data folder's `graphs`. Undirected edges get a direction."""

    def __init__(self, name, settings):
        self.name, self.scratch, random = name, settings.scratch, np.random.default_rng(settings.seed)
        given = gm.read(f"{name},seed={settings.seed}" if ":" in name else settings.data / "graphs" / name)
        sources, targets = (given.positions(end) for end in given.edges())
        if not given.directed:
            is_turned = random.random(len(sources)) < 0.5
            sources, targets = np.where(is_turned, targets, sources), np.where(is_turned, sources, targets)
        size = given.num_vertices
        pairs = np.unique((sources.astype(np.int64) * size + targets)[sources != targets])
        self.directed = Forms(gm.Graph.from_coo(*np.divmod(pairs, size), num_vertices=size))
        both = (self.directed.matrix + self.directed.matrix.T).astype(bool)
        self.undirected = Forms(gm.Graph.from_scipy(both, directed=False))
        self.source, self.sink = graphs.pick_sources(self.undirected.graph, 2)
        self.some = np.sort(random.choice(size, min(50, size // 2), replace=False))
        self.half = np.sort(random.choice(size, size // 2, replace=False))
        self.shuffled = random.permutation(self.directed.edges)

    def csv_file(self, text_ids):
        ends = [
            pa.array(np.char.add("user", end.astype(str)) if text_ids else end) for end in self.shuffled.T
        ]
        path = self.scratch / f"wide-{text_ids}.csv"
        csv.write_csv(pa.table(ends, ["src", "dst"]), path, csv.WriteOptions(quoting_style="none"))
        return path
