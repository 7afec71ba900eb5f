"""The models as an expert would write them in PyTorch: on MKL's sparse product, or under `torch.compile`.

Unlike PyG's and DGL's layers, these sum over neighbours before or after the weights, whichever is narrower.
They implement graphmill's `Operations`, for the settings that the benchmark uses.
"""

import functools

import torch
from torch.nn import functional

from graphmill.gnn.graph_matrices import matrix_of, normalized_entries
from graphmill.interop.frameworks.network import Network
from graphmill.training.pytorch import activation, shared_tensor

from . import mkl


class _ByHand(Network):
    version = torch.__version__

    @classmethod
    def takes_sparse_features(cls, model, edges, device):
        return True

    @classmethod
    def edge_bytes(cls, model, route):
        return 48 if model.layer_class.attends else 24

    def load_graph(self):
        form, reduce, symmetric = self.pooling
        matrix = (normalized_entries if symmetric else matrix_of)(self.graph, form)
        self._offsets, self._columns = shared_tensor(matrix.offsets).int(), shared_tensor(matrix.columns)
        self._lengths = shared_tensor(matrix.row_lengths())
        self._values = shared_tensor(matrix.values) if symmetric else None
        if reduce == "mean":
            self._values = self._lengths.float().reciprocal().repeat_interleave(self._lengths)
        self._kept = {}

    def converted(self, layer):
        return layer

    def __call__(self):
        x = self._x
        for number, layer in enumerate(self._layers):
            x = layer.forward(self, x, self.model.activation_after(number))
        return x

    def _once(self, key, make):
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def _own(self, array):
        return self._once(id(array), lambda: shared_tensor(array))

    def _product(self, x, weight):
        return x @ self._own(weight)

    @staticmethod
    def _weights_first(x, linear):
        return x.is_sparse_csr or linear.outputs <= x.shape[1]

    def targets(self, x):
        return x

    def linear(self, x, linear, after="none"):
        return self._activated(torch.addmm(self._own(linear.bias), x, self._own(linear.weight)), after)

    @staticmethod
    def _activated(x, name):
        return x.relu_() if name == "relu" else activation(name)(x)

    def pool(self, x, linear, after, *, own_share=None, root=None):
        if self._weights_first(x, linear):
            sent, rest = self._product(x, linear.weight), root and self._product(x, root[1].weight)
            return self._summed(sent, own_share, rest, self._own(linear.bias), after)
        out = self.linear(self._summed(x, own_share, None, None, "none"), linear)
        return self._activated(out.addmm_(x, self._own(root[1].weight)) if root else out, after)

    def attend(self, x, linear, scores, after, *, averages, bias, root):
        if self._weights_first(x, linear):
            x = self._product(x, linear.weight)
            return self._attended(
                x, x @ self._own(scores.weights), scores.slope, self._own(bias.values), after
            )
        pooled = self._attended(x, x @ self._own(scores.weights_before(linear)), scores.slope, None, "none")
        return self._activated(torch.addmm(self._own(bias.values), pooled, self._own(linear.weight)), after)


class MklNetwork(_ByHand):
    name = "mkl"
    _PLAIN, _OPTIMISED = "CSR", "CSR, optimised"

    @classmethod
    def edge_routes(cls, model, device):
        return [cls._PLAIN, cls._OPTIMISED]

    def _matrix(self, name, width, parts):
        hint = width * (self.route.edges == self._OPTIMISED)
        return self._once((name, hint), lambda: mkl.Matrix(*parts(), hint))

    def _edges(self, values):
        values = torch.ones(len(self._columns)) if values is None else values
        return (len(self._lengths),) * 2, self._offsets, self._columns, values

    def _product(self, x, weight):
        if not x.is_sparse_csr:
            return super()._product(x, weight)
        matrix = self._matrix(
            "x", weight.shape[1], lambda: (x.shape, x.crow_indices(), x.col_indices(), x.values())
        )
        return matrix.times(self._own(weight))

    def _summed(self, x, own_share, rest, bias, after):
        matrix = self._matrix("edges", x.shape[1], lambda: self._edges(self._values))
        out = matrix.times(x, rest if own_share is None else x * own_share)
        return self._activated(out if bias is None else out.add_(bias), after)

    def _attended(self, x, scores, slope, bias, after):
        rows = self._once("rows", lambda: torch.repeat_interleave(self._lengths).int())
        sent, received = scores.T.contiguous()
        shares = sent.index_select(0, self._columns).add_(received.index_select(0, rows))
        shares = functional.leaky_relu_(shares, slope)
        shares.sub_(
            torch.segment_reduce(shares, "max", lengths=self._lengths, unsafe=True).index_select(0, rows)
        )
        totals = torch.segment_reduce(shares.exp_(), "sum", lengths=self._lengths, unsafe=True)
        out = mkl.Matrix(*self._edges(shares)).times(x).div_(totals[:, None])
        return self._activated(out if bias is None else out.add_(bias), after)


def _sum(x, sources, targets, values, own_share, rest, bias, after):
    messages = x[sources] if values is None else x[sources] * values[:, None]
    out = torch.zeros_like(x).index_add_(0, targets, messages)
    for term in (None if own_share is None else own_share * x, rest, bias):
        out = out if term is None else out + term
    return activation(after)(out)


def _attention(x, sources, targets, scores, slope, bias, after):
    bent = functional.leaky_relu(scores[sources, 0] + scores[targets, 1], slope)
    most = torch.full_like(scores[:, 0], -torch.inf).scatter_reduce_(0, targets, bent, "amax")
    shares = (bent - most[targets]).exp()
    shares = shares / torch.zeros_like(most).index_add_(0, targets, shares)[targets]
    return _sum(x, sources, targets, shares, None, None, bias, after)


@functools.cache
def _compiled(function):
    torch._dynamo.config.recompile_limit = 64  # or it would go back to running eagerly
    return torch.compile(function, dynamic=True, fullgraph=True)


class CompiledNetwork(_ByHand):
    """It compiles no sparse tensor, so it gets the edges. It fuses their gather, scatter and what follows."""

    name = "compiled"

    @classmethod
    def edge_routes(cls, model, device):
        return ["edges"]

    def _ends(self):
        return self._once("ends", lambda: (self._columns.long(), torch.repeat_interleave(self._lengths)))

    def _summed(self, x, own_share, rest, bias, after):
        return _compiled(_sum)(x, *self._ends(), self._values, own_share, rest, bias, after)

    def _attended(self, x, scores, slope, bias, after):
        return _compiled(_attention)(x, *self._ends(), scores, slope, bias, after)
