"""The built-in models, from DGL's layers.

DGL's defaults differ from PyG's: it adds no loops, and GraphConv scales a sender by its out-degree. So it
gets the graph with its loops, and the normalisation from outside. What cannot be made equal is refused.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import dgl
import numpy as np
import torch
from dgl import nn

from ...errors import DeviceError, InputError
from ...gnn.graph_matrices import matrix_of
from ...gnn.layers.attention import AttentionLayer
from ...gnn.layers.base import Layer
from ...gnn.layers.gat import GatLayer
from ...gnn.layers.gatv2 import GatV2Layer
from ...gnn.layers.gcn import GcnLayer
from ...gnn.layers.gin import GinLayer
from ...gnn.layers.parameters import Linear
from ...gnn.layers.sage import SageLayer
from ...gnn.models.stack import Stack
from ...runtime.threads import get_threads
from ...training.pytorch import shared_tensor
from .network import Network, Route, Step, assign, gin_mlp, parameter, pooling_of

CSC, ROW_SCALES, EDGE_WEIGHTS = "CSC", "CSC, row scales cached", "CSC, edge weights cached"


def _refuse_what_differs(model: Stack) -> None:
    reduce = pooling_of(model).reduce
    if model.layer_class is GcnLayer and reduce == "max":
        raise InputError("dgl cannot run this model: its GraphConv has no maximum")
    if any(
        reduce != ("max" if one.projection else "mean") for one in model.layers if isinstance(one, SageLayer)
    ):
        raise InputError(
            "dgl cannot run this model: its SAGEConv takes the mean of the neighbours, or the maximum after "
            f"a projection, and not this {reduce}"
        )


def _attention(module: Any, layer: AttentionLayer) -> Any:
    options = {"negative_slope": layer.slope, "allow_zero_in_degree": True, "bias": False}
    return module(layer.inputs, layer.channels, layer.heads, **options)


class DglNetwork(Network):
    name, version = "dgl", dgl.__version__

    @classmethod
    def takes_sparse_features(cls, model: Stack, edges: str, device: str) -> bool:
        """Its GINConv aggregates first, and its kernels take only dense rows."""
        return model.layer_class is not GinLayer

    @classmethod
    def edge_routes(cls, model: Stack, device: str) -> list[str]:
        _refuse_what_differs(model)
        return [ROW_SCALES, EDGE_WEIGHTS] if model.layer_class is GcnLayer else [CSC]

    @classmethod
    def edge_bytes(cls, model: Stack, route: Route) -> int:
        if model.layer_class.attends:
            # Its GATv2Conv keeps the sum of both ends' rows, that sum bent, and that weighted.
            widest = (
                max(layer.message_width for layer in model.layers) if model.layer_class is GatV2Layer else 0
            )
            return 24 + 12 * widest + 16 * max(layer.heads for layer in model.layers)
        return 32 if route.edges == EDGE_WEIGHTS else 12

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with super().running():
            dgl.utils.set_num_threads(get_threads())  # undone with PyTorch's, where they share an OpenMP
            yield

    def load_graph(self) -> None:
        matrix, size = matrix_of(self.graph, self.pooling.form), self.graph.num_vertices
        dtype = torch.int32 if max(size, len(matrix.columns)) < 2**31 else torch.int64
        # Edge numbers cost a lookup, and only kernels that read a value for each edge need them.
        has_values = (
            self.model.layer_class.attends or self.route.edges == EDGE_WEIGHTS or matrix.values is not None
        )
        numbers = torch.arange(len(matrix.columns) if has_values else 0, dtype=dtype)
        parts = *(shared_tensor(part).to(dtype) for part in (matrix.offsets, matrix.columns)), numbers
        try:
            self._graph = dgl.graph(("csc", parts), num_nodes=size).to(self.device)
        except dgl.DGLError:
            if self.device.type == "cpu":
                raise
            raise DeviceError(f"this DGL ({self.version}) was built without GPU support") from None
        if self.model.layer_class.attends:
            self._graph.edges()  # builds the COO form that SDDMM reads, or the first run would
        if self.model.layer_class is GcnLayer:
            self._normalize(None if matrix.values is None else self.tensor(matrix.values))

    def _normalize(self, weights: Any) -> None:
        """By in-degree at both ends. A mean is one more factor on the receiver."""
        counts = self._graph.in_degrees().float()
        sender = torch.ones_like(counts)
        if self.pooling.symmetric:
            degrees = counts if weights is None else dgl.ops.u_mul_e_sum(self._graph, sender, weights)
            sender = degrees.rsqrt().masked_fill(degrees <= 0, 0)
        receiver = sender / counts.clamp(min=1) if self.pooling.reduce == "mean" else sender
        self._scales, self._weights = (sender[:, None], receiver[:, None]), weights
        if self.route.edges == EDGE_WEIGHTS:
            products = dgl.ops.u_mul_v(self._graph, sender, receiver)
            self._weights = products if weights is None else products * weights

    def converted(self, layer: Layer) -> Step:
        match layer:
            case GcnLayer():
                return self._gcn(layer)
            case SageLayer():
                return self._sage(layer)
            case GinLayer():
                return self._bound(nn.GINConv(gin_mlp(layer), self.pooling.reduce, layer.eps))
            case GatLayer():
                return self._gat(layer)
            case GatV2Layer():
                return self._gatv2(layer)
        raise InputError(f"dgl has no layers for {layer.name}")

    def _bound(self, conv: Any) -> Step:
        conv, graph = self.ready(conv), self._graph
        return lambda x: conv(graph, x)

    def _gcn(self, layer: GcnLayer) -> Step:
        graph, weights, (sender, receiver) = self._graph, self._weights, self._scales
        conv = nn.GraphConv(layer.inputs, layer.outputs, "none", False, False, allow_zero_in_degree=True)
        weight = self.tensor(layer.linear.weight)
        bias = self.tensor(
            np.zeros(layer.outputs, np.float32) if layer.linear.bias is None else layer.linear.bias
        )
        if self.route.edges == EDGE_WEIGHTS:
            return lambda x: conv(graph, x, weight, weights).add_(bias)
        if layer.inputs < layer.outputs:
            return lambda x: torch.addmm(bias, conv(graph, x * sender, None, weights).mul_(receiver), weight)
        return lambda x: conv(graph, (x @ weight).mul_(sender), None, weights).mul_(receiver).add_(bias)

    def _sage(self, layer: SageLayer) -> Step:
        conv = nn.SAGEConv(layer.inputs, layer.outputs, "pool" if layer.projection else "mean")
        neighbors = layer.neighbors
        root = layer.root.weight if layer.root else np.zeros_like(neighbors.weight)
        assign(conv.fc_neigh, Linear(neighbors.weight))
        assign(conv.fc_self, Linear(root, neighbors.bias))
        if layer.projection:
            assign(conv.fc_pool, layer.projection)
        conv.norm = torch.nn.functional.normalize if layer.normalizes else None
        return self._bound(conv)

    def _gat(self, layer: GatLayer) -> Step:
        conv, scores = _attention(nn.GATConv, layer), layer.end_scores
        assign(conv.fc, layer.sender)
        conv.attn_l, conv.attn_r = parameter(scores.source.values), parameter(scores.target.values)
        return self._merging_heads(self._bound(conv), layer)

    def _gatv2(self, layer: GatV2Layer) -> Step:
        conv = _attention(nn.GATv2Conv, layer)
        assign(conv.fc_src, layer.sender)
        assign(conv.fc_dst, layer.receiver)
        conv.attn = parameter(layer.vectors.values)
        return self._merging_heads(self._bound(conv), layer)

    def _merging_heads(self, by_head: Step, layer: AttentionLayer) -> Step:
        """DGL would add the residual and the bias to each head, before the heads are averaged."""
        residual = self.tensor(layer.residual.weight) if layer.residual else None
        bias = self.tensor(layer.bias.values) if layer.bias else None

        def attend(x: Any) -> Any:
            out = by_head(x).mean(1) if layer.averages else by_head(x).flatten(1)
            out = out if residual is None else out.add_(x @ residual)
            return out if bias is None else out.add_(bias)

        return attend


NETWORK = DglNetwork
