"""BFS, PageRank and components in each library, behind one interface.

A method returns the seconds it took. `check` first compares the library's answers with verified ones.
"""

import os
import re
import struct
import subprocess

import numpy as np
from scipy.sparse import csgraph

import graphmill as gm
from graphmill.runtime.extras import require

from .timing import seconds_of

ITERATIONS = 20
DAMPING, TOLERANCE = 0.85, 1e-6
_SAME_RANKS = 20 * TOLERANCE  # in L1: each side is within ten times the tolerance of the limit


class Library:
    """One that runs in this process, and is timed from outside."""

    trials = 1

    def _best(self, call):
        return min(seconds_of(call) for _ in range(self.trials))

    def time_bfs(self, source):
        return self._best(lambda: self.bfs(source))

    def time_ranks(self):
        return self._best(self.pagerank)

    def time_components(self):
        return self._best(self.components)


class Graphmill(Library):
    name, trials = "graphmill", 3

    def __init__(self, graph):
        self.graph = graph

    def bfs(self, source):
        return gm.bfs(self.graph, source)

    def pagerank(self):
        return gm.pagerank(self.graph, tol=TOLERANCE)

    def components(self):
        return gm.components(self.graph)

    def verified_answers(self, source):
        depths, ranks, labels = self.bfs(source), self.pagerank(), self.components()
        gm.verify("bfs", self.graph, depths, source=source)
        gm.verify("pagerank", self.graph, ranks, tol=TOLERANCE)
        gm.verify("components", self.graph, labels)
        return depths, ranks, len(np.unique(labels))


class Gap:
    """The GAP Benchmark Suite's programs, which time their own kernels.

    They get huge pages, as NumPy's arrays do, and a core for each thread. PageRank is the faster of two.
    """

    name = "GAP"

    PROGRAMS = ("bfs", "pr", "pr_spmv", "cc", "sssp", "bc", "tc")

    def __init__(self, graph, programs, scratch):
        self.programs, self.file = programs, scratch / ("graph.sg" if graph.weights is None else "graph.wsg")
        with self.file.open("wb") as file:
            file.write(struct.pack("<?qq", graph.directed, graph.num_arcs, graph.num_vertices))
            for offsets, neighbors, weights in [
                graph.to_csr(),
                *([graph.to_csc()] if graph.directed else []),
            ]:
                offsets.tofile(file)
                (neighbors if weights is None else np.stack([neighbors, weights.astype(np.int32)], 1)).tofile(
                    file
                )

    def run(self, program, *flags):
        settings = {
            "OMP_NUM_THREADS": str(gm.get_threads()),
            "OMP_PROC_BIND": "true",
            "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
        }
        command = [self.programs / program, "-f", self.file, *map(str, flags)]
        return subprocess.run(
            command, env=os.environ | settings, capture_output=True, text=True, check=True
        ).stdout

    def time(self, program, *flags, trials=Graphmill.trials):
        self.output = self.run(program, "-n", trials, *flags)
        return min(map(float, re.findall(r"Trial Time:\s*(\S+)", self.output)))

    def time_bfs(self, source):
        return self.time("bfs", "-r", source)

    def time_ranks(self):
        return min(self.time(program, "-i", 1000, "-t", TOLERANCE) for program in ("pr", "pr_spmv"))

    def time_pagerank(self):
        """Of one iteration."""
        return (
            min(self.time(program, "-i", ITERATIONS, "-t", 0) for program in ("pr", "pr_spmv")) / ITERATIONS
        )

    def time_components(self):
        return self.time("cc")

    def check(self, source, depths, _ranks, components):
        """Its PageRank lets the rank of sinks leak, so only its own verifier applies."""
        assert f"has {(depths >= 0).sum()} nodes" in self.run("bfs", "-r", source, "-n", 1, "-a")
        assert f"There are {components} components" in self.run("cc", "-n", 1, "-a")
        assert "PASS" in self.run("pr", "-n", 1, "-i", 100, "-v")


class NetworKit(Library):
    name = "NetworKit"

    def __init__(self, graph):
        self.nk = require("networkit", "bench")
        self.nk.setNumberOfThreads(gm.get_threads())
        self.graph = self.nk.Graph(graph.num_vertices, graph.weights is not None, graph.directed)
        ends = tuple(end.astype(np.uint64) for end in graph.edges())
        self.graph.addEdges(ends if graph.weights is None else (graph.weights.copy(), ends))

    def bfs(self, source):
        return self.nk.distance.BFS(self.graph, source, storePaths=False).run()

    def pagerank(self):
        sinks = self.nk.centrality.SinkHandling.DistributeSinks
        ranking = self.nk.centrality.PageRank(self.graph, DAMPING, TOLERANCE, distributeSinks=sinks)
        ranking.norm = self.nk.centrality.Norm.L1_NORM
        return ranking.run()

    def components(self):
        kinds = self.nk.components
        if self.graph.isDirected():
            return kinds.WeaklyConnectedComponents(self.graph).run()
        return kinds.ConnectedComponents(self.graph).run()

    def time_components(self):
        """The faster of its serial and parallel methods."""
        times = [super().time_components()]
        if not self.graph.isDirected():
            times.append(seconds_of(self.nk.components.ParallelConnectedComponents(self.graph).run))
        return min(times)

    def check(self, source, depths, ranks, components):
        distances = np.array(self.bfs(source).getDistances())
        assert np.array_equal(np.where(distances > 1e300, -1, distances), depths)
        scores = np.array(self.pagerank().scores())  # on an undirected graph it lets the rank of sinks leak
        assert np.abs(scores / scores.sum() - ranks).sum() < _SAME_RANKS
        assert self.components().numberOfComponents() == components


class SciPy(Library):
    name = "SciPy"

    def __init__(self, graph):
        self.matrix, self.directed = graph.to_scipy(), graph.directed
        self.incoming = graph.to_scipy("csc").T if graph.directed else self.matrix

    def bfs(self, source):
        return csgraph.breadth_first_order(self.matrix, source, return_predecessors=False)

    def pagerank(self):
        degrees, size = np.diff(self.matrix.indptr), self.matrix.shape[0]
        sinks, scale = np.flatnonzero(degrees == 0), DAMPING / np.maximum(degrees, 1)
        ranks, before = np.full(size, 1 / size), 0
        while np.abs(ranks - before).sum() >= TOLERANCE:
            before = ranks
            ranks = self.incoming @ (ranks * scale) + (1 - DAMPING + DAMPING * ranks[sinks].sum()) / size
        return ranks

    def components(self):
        # On a symmetric matrix the strong components are the same, and need no transpose.
        return csgraph.connected_components(self.matrix, connection="weak" if self.directed else "strong")[0]

    def check(self, source, depths, ranks, components):
        assert np.array_equal(np.sort(self.bfs(source)), np.flatnonzero(depths >= 0))
        assert np.abs(self.pagerank() - ranks).sum() < _SAME_RANKS
        assert self.components() == components


class NetworkX(Library):
    name = "NetworkX"
    most_edges = 2_000_000

    def __init__(self, graph):
        self.nx, self.graph = require("networkx", "bench"), graph.to_networkx()

    def bfs(self, source):
        return self.nx.single_source_shortest_path_length(self.graph, source)

    def pagerank(self):
        """This includes its conversion to SciPy, which a user cannot avoid."""
        return self.nx.pagerank(self.graph, DAMPING, tol=TOLERANCE / len(self.graph))

    def components(self):
        find = (
            self.nx.weakly_connected_components if self.graph.is_directed() else self.nx.connected_components
        )
        return sum(1 for _ in find(self.graph))

    def check(self, source, depths, ranks, components):
        assert self.bfs(source) == {
            vertex: depth for vertex, depth in enumerate(depths.tolist()) if depth >= 0
        }
        assert np.abs(np.array(list(self.pagerank().values())) - ranks).sum() < _SAME_RANKS
        assert self.components() == components
