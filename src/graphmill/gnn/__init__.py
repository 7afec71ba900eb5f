"""GNN inference with no framework: the built-in models, and the kernels to compose others from."""

from ..operators.matrix.gemm import gemm
from ..operators.matrix.rows import elementwise, index_select
from ..operators.matrix.scatter import scatter
from ..operators.matrix.softmax import edge_softmax
from ..operators.matrix.sparse import SparseMatrix
from ..operators.matrix.spgemm import spgemm
from ..operators.matrix.spmm import spmm
from .column_roles import with_xy
from .features import Features
from .graph_matrices import adjacency, normalized_adjacency
from .model import Model
from .passing import aggregate
from .registry import load, random_model, register
from .weights import Weights

__all__ = [
    "Features",
    "Model",
    "SparseMatrix",
    "Weights",
    "adjacency",
    "aggregate",
    "edge_softmax",
    "elementwise",
    "gemm",
    "index_select",
    "load",
    "normalized_adjacency",
    "random_model",
    "register",
    "scatter",
    "spgemm",
    "spmm",
    "with_xy",
]
