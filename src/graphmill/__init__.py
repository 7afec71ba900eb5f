"""Read a graph, pre-process it, run it fast, and learn whether the pre-processing paid.

Public names load on first use, so that importing the package costs nothing.
"""

import importlib.util
import pkgutil
import re
import time
from typing import TYPE_CHECKING, Any

from .runtime import forks as _forks  # noqa: F401  # it must watch from before the first import

__version__ = "0.1.0"
IMPORTED_AT = time.perf_counter()

if TYPE_CHECKING:
    from . import gnn as gnn
    from .analytics.algebra.spmv import spmv as spmv
    from .analytics.centrality.betweenness import betweenness as betweenness
    from .analytics.centrality.closeness import closeness as closeness
    from .analytics.centrality.eigenvector import eigenvector as eigenvector
    from .analytics.centrality.hits import hits as hits
    from .analytics.centrality.katz import katz as katz
    from .analytics.centrality.pagerank import pagerank as pagerank
    from .analytics.centrality.personalized_pagerank import personalized_pagerank as personalized_pagerank
    from .analytics.edges.bipartite_matching import bipartite_matching as bipartite_matching
    from .analytics.edges.max_flow import MaxFlow as MaxFlow
    from .analytics.edges.max_flow import max_flow as max_flow
    from .analytics.edges.spanning_forest import spanning_forest as spanning_forest
    from .analytics.groups._modularity import modularity as modularity
    from .analytics.groups.components import components as components
    from .analytics.groups.label_propagation import label_propagation as label_propagation
    from .analytics.groups.louvain import louvain as louvain
    from .analytics.groups.strong_components import strong_components as strong_components
    from .analytics.paths.bfs import bfs as bfs
    from .analytics.paths.dfs_order import dfs_order as dfs_order
    from .analytics.paths.diameter import Diameter as Diameter
    from .analytics.paths.diameter import diameter as diameter
    from .analytics.paths.k_hop import k_hop as k_hop
    from .analytics.paths.sssp import sssp as sssp
    from .analytics.registry import verify as verify
    from .analytics.structure.clustering import clustering as clustering
    from .analytics.structure.coloring import coloring as coloring
    from .analytics.structure.core_numbers import core_numbers as core_numbers
    from .analytics.structure.triangles import triangles as triangles
    from .construct.bad_data import BadData as BadData
    from .construct.building import BuildReport as BuildReport
    from .construct.building import build as build
    from .dispatch.job import write_distdgl as write_distdgl
    from .errors import DeviceError as DeviceError
    from .errors import GraphmillError as GraphmillError
    from .errors import InputError as InputError
    from .errors import KernelError as KernelError
    from .errors import LimitError as LimitError
    from .errors import MissingExtraError as MissingExtraError
    from .errors import NegativeCycleError as NegativeCycleError
    from .errors import OutputError as OutputError
    from .errors import VerificationError as VerificationError
    from .gnn.loader import Loader as Loader
    from .graph.batch import Batch as Batch
    from .graph.graph import Graph as Graph
    from .graph.hetero import HeteroGraph as HeteroGraph
    from .graph.packed import PackedMatrix as PackedMatrix
    from .graph.record import Record as Record
    from .graph.statistics import describe as describe
    from .interop.pyg_loader import NeighborLoader as NeighborLoader
    from .io.generators import grid as grid
    from .io.generators import kronecker as kronecker
    from .io.generators import uniform_random as uniform_random
    from .io.read import read as read
    from .io.write import write as write
    from .measure.comparison import Comparison as Comparison
    from .measure.comparison import compare as compare
    from .measure.export.folder import export as export
    from .measure.profiles.model import KernelProfile as KernelProfile
    from .measure.profiles.model import Profile as Profile
    from .measure.profiles.reading import read_profiles as read_profiles
    from .measure.tuning.advisor import tune as tune
    from .measure.tuning.result import Candidate as Candidate
    from .measure.tuning.result import Tuning as Tuning
    from .operators.advance import Refill as Refill
    from .operators.advance import Traversal as Traversal
    from .operators.advance import advance as advance
    from .operators.advance import traversals as traversals
    from .operators.advance import traverse as traverse
    from .operators.elementwise import filter as filter
    from .operators.elementwise import for_each as for_each
    from .operators.elementwise import reduce as reduce
    from .operators.elementwise import scan as scan
    from .operators.elementwise import uniquify as uniquify
    from .operators.frontier import Frontier as Frontier
    from .operators.models import edge_centric as edge_centric
    from .operators.models import gather_apply_scatter as gather_apply_scatter
    from .operators.models import vertex_centric as vertex_centric
    from .operators.neighbor_sum import sum_neighbors as sum_neighbors
    from .operators.placement import to_device as to_device
    from .operators.placement import to_host as to_host
    from .precompiling.launch import precompile as precompile
    from .preprocess.partition.common.result import Partition as Partition
    from .preprocess.partition.common.running import partition as partition
    from .preprocess.sample import sampler as sampler
    from .preprocess.sample.common.base import Sampler as Sampler
    from .preprocess.step import Step as Step
    from .runtime import atomic as atomic
    from .runtime.gpu.choice import on_device as on_device
    from .runtime.gpu.device import DeviceArray as DeviceArray
    from .runtime.threads import get_threads as get_threads
    from .runtime.threads import set_threads as set_threads
    from .workloads.steps import methods as methods
    from .workloads.steps import prepare as prepare
    from .workloads.steps import step as step
    from .workloads.train import train as train


# The imports above are the one list of public names, for type checkers and for loading alike.
_SOURCE = (pkgutil.get_data(__name__, "__init__.py") or b"").decode()  # which may be in a zip file
_HOME_OF = {name: home for home, name in re.findall(r"from (\S+) import (\w+) as \2\b", _SOURCE)}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = importlib.util.resolve_name(_HOME_OF[name], __name__)
    if name in ("atomic", "gnn"):  # these two are modules
        globals()[name] = importlib.import_module(f"{home}.{name}")
    else:
        globals()[name] = getattr(importlib.import_module(home), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
