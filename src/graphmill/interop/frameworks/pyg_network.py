"""The built-in models, from PyG's layers."""

import contextlib
from collections.abc import Iterator
from functools import singledispatch
from typing import Any

import torch
import torch_geometric
from torch_geometric import nn, utils
from torch_geometric.nn.conv import gat_conv, gatv2_conv
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from ...errors import InputError
from ...gnn.graph_matrices import matrix_of
from ...gnn.layers.attention import AttentionLayer
from ...gnn.layers.base import Layer
from ...gnn.layers.gat import GatLayer
from ...gnn.layers.gatv2 import GatV2Layer
from ...gnn.layers.gcn import GcnLayer
from ...gnn.layers.gin import GinLayer
from ...gnn.layers.sage import SageLayer
from ...gnn.models.stack import Stack
from ...operators.matrix.softmax import EDGE_SOFTMAX
from ...operators.matrix.sparse import SparseMatrix
from ...training.pytorch import shared_tensor
from .network import EDGE_INDEX, Network, Route, Step, assign, csr_tensor, gin_mlp, parameter, pooling_of

CSR, MEANS = "CSR", "CSR, means cached"


def _edge_index(matrix: SparseMatrix) -> torch.Tensor:
    targets = torch.repeat_interleave(torch.from_numpy(matrix.row_lengths()))
    return torch.stack([shared_tensor(matrix.columns), targets])


@singledispatch
def _module(layer: Layer, reduce: str) -> Any:
    """PyG's, with the layer's weights. Its loops and normalisation are left to `load_graph`."""
    raise InputError(f"pyg has no layers for {layer.name}")


@_module.register
def _gcn(layer: GcnLayer, reduce: str) -> Any:
    conv = nn.GCNConv(layer.inputs, layer.outputs, normalize=False, aggr=reduce)
    conv.lin.weight, conv.bias = parameter(layer.linear.weight.T), parameter(layer.linear.bias)
    return conv


@_module.register
def _sage(layer: SageLayer, reduce: str) -> Any:
    has_root, projects = layer.root is not None, layer.projection is not None
    conv = nn.SAGEConv(layer.inputs, layer.outputs, reduce, layer.normalizes, has_root, projects)
    assign(conv.lin_l, layer.neighbors)
    if layer.root:
        assign(conv.lin_r, layer.root)
    if layer.projection:
        assign(conv.lin, layer.projection)
    return conv


@_module.register
def _gin(layer: GinLayer, reduce: str) -> Any:
    conv = nn.GINConv(torch.nn.Identity(), layer.eps, aggr=reduce)
    conv.nn = gin_mlp(layer)  # only now, since the constructor draws new weights
    conv.eps = conv.eps[0]  # a sparse matrix can be multiplied by a number, but not by a list of one
    return conv


def _attention(module: Any, layer: AttentionLayer) -> Any:
    options = {"negative_slope": layer.slope, "add_self_loops": False, "residual": bool(layer.residual)}
    conv = module(layer.inputs, layer.channels, layer.heads, concat=not layer.averages, **options)
    conv.bias = parameter(layer.bias.values) if layer.bias else None
    if layer.residual:
        assign(conv.res, layer.residual)
    return conv


@_module.register
def _gat(layer: GatLayer, _reduce: str) -> Any:
    conv, scores = _attention(nn.GATConv, layer), layer.end_scores
    assign(conv.lin, layer.sender)
    conv.att_src, conv.att_dst = parameter(scores.source.values), parameter(scores.target.values)
    return conv


@_module.register
def _gatv2(layer: GatV2Layer, _reduce: str) -> Any:
    conv = _attention(nn.GATv2Conv, layer)
    assign(conv.lin_l, layer.sender)
    assign(conv.lin_r, layer.receiver)
    conv.att = parameter(layer.vectors.values)
    return conv


class PygNetwork(Network):
    name, version = "pyg", torch_geometric.__version__

    @classmethod
    def edge_routes(cls, model: Stack, device: str) -> list[str]:
        reduce = pooling_of(model).reduce
        if reduce == "max" and device != "cpu":
            return [EDGE_INDEX]
        if model.layer_class.attends:  # its module would unpack a CSR in every call
            return [EDGE_INDEX, CSR]
        if reduce == "mean" and not model.layer_class.weights_first:
            return [CSR, MEANS, EDGE_INDEX]
        return [CSR, EDGE_INDEX]

    @classmethod
    def takes_sparse_features(cls, model: Stack, edges: str, device: str) -> bool:
        if model.layer_class.weights_first:
            return True
        # The others aggregate first: an SpGEMM, which can only sum, and on a card wants sorted rows.
        sums = edges == MEANS or (edges == CSR and pooling_of(model).reduce == "sum")
        return sums and device == "cpu" and not getattr(model.layers[0], "projection", None)

    @classmethod
    def edge_bytes(cls, model: Stack, route: Route) -> int:
        kind, widest = model.layer_class, max(layer.message_width for layer in model.layers)
        if kind.attends:  # the rows that are gathered, the same rows weighted, and the scores
            copies = 5 if kind is GatV2Layer else 2  # it also has both ends' rows and their sum
            return 24 + 4 * copies * widest + 16 * max(layer.heads for layer in model.layers)
        if route.edges != EDGE_INDEX:
            return 40 if kind is GcnLayer else 12
        return 24 + (8 if kind is GcnLayer else 4) * widest

    def load_graph(self) -> None:
        """Loops and GCN's normalisation are worked out here once, as `cached=True` would keep them."""
        (form, reduce, symmetric), size = self.pooling, self.graph.num_vertices
        is_csr = self.route.edges != EDGE_INDEX
        # PyG appends loops, so a CSR comes with them in place, which spares it a sort.
        matrix = matrix_of(self.graph, form if is_csr else form._replace(self_loops=False, loop_weight=1.0))
        adds_loops = form.self_loops and not is_csr
        weights = None if matrix.values is None else shared_tensor(matrix.values)
        edges = None if is_csr else _edge_index(matrix)
        if symmetric:
            ends = _edge_index(matrix) if is_csr else edges
            edges, weights = gcn_norm(
                ends, weights, size, form.loop_weight == 2, adds_loops, dtype=torch.float32
            )
        elif adds_loops:
            edges, _ = utils.add_self_loops(utils.remove_self_loops(edges)[0], num_nodes=size)
        if self.route.edges == MEANS:
            counts = torch.from_numpy(matrix.row_lengths())
            weights = counts.float().reciprocal().repeat_interleave(counts)
        self._reduce = "sum" if self.route.edges == MEANS else reduce
        if is_csr:
            values = torch.ones(len(matrix.columns), dtype=torch.float32) if weights is None else weights
            index_type = torch.int64 if self.model.layer_class.attends else None
            edges, weights = csr_tensor(matrix, values, index_type), None
        self._edges = [part.to(self.device) for part in (edges, weights) if part is not None]

    def converted(self, layer: Layer) -> Step:
        conv, edges = self.ready(_module(layer, self._reduce)), self._edges
        return lambda x: conv(x, *edges)

    @contextlib.contextmanager
    def marking_kernels(self) -> Iterator[None]:
        plain = gat_conv.softmax
        gat_conv.softmax = gatv2_conv.softmax = torch.profiler.record_function(EDGE_SOFTMAX)(plain)
        try:
            yield
        finally:
            gat_conv.softmax = gatv2_conv.softmax = plain


NETWORK = PygNetwork
