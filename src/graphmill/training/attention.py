"""Attention's work on the edges, with gradients, and with whole rows for only a run of edges at a time.

Rows are [vertices, heads, channels]. Scores and shares are [edges, heads].
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch.nn import functional

from ..operators.matrix.scores import pair_scores
from .wiring import Edges

_FLOATS_PER_RUN = 1 << 20


def _runs(edges: Edges, rows: torch.Tensor) -> Iterator[tuple[slice, torch.Tensor, torch.Tensor]]:
    """Each with its sources and its targets."""
    length = max(_FLOATS_PER_RUN // rows.shape[1:].numel(), 1)
    for first in range(0, len(edges.sources), length):
        run = slice(first, first + length)
        yield run, edges.sources[run], edges.targets[run]


class WeightedSum(torch.autograd.Function):
    """For each target, the sum of its sources' messages times their edges' shares."""

    @staticmethod
    def forward(context: Any, messages: torch.Tensor, shares: torch.Tensor, edges: Edges) -> torch.Tensor:
        context.edges = edges
        context.save_for_backward(messages, shares)
        out = messages.new_zeros(edges.matrix.shape[0], *messages.shape[1:])
        for run, sources, targets in _runs(edges, messages):
            out.index_add_(0, targets, messages.index_select(0, sources).mul_(shares[run, :, None]))
        return out

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        messages, shares = context.saved_tensors
        of_messages, of_shares = torch.zeros_like(messages), torch.empty_like(shares)
        for run, sources, targets in _runs(context.edges, messages):
            received = gradient.index_select(0, targets)
            of_shares[run] = messages.index_select(0, sources).mul_(received).sum(2)
            of_messages.index_add_(0, sources, received.mul_(shares[run, :, None]))
        return of_messages, of_shares, None


class ScoredPairs(torch.autograd.Function):
    """What `pair_scores` gives."""

    @staticmethod
    def forward(context: Any, sent: Any, received: Any, vectors: Any, slope: float, edges: Edges) -> Any:
        context.edges, context.slope = edges, slope
        context.save_for_backward(sent, received, vectors)
        rows = sent.detach().flatten(1).numpy(), received.detach().flatten(1).numpy()
        return torch.from_numpy(pair_scores(edges.matrix, *rows, vectors.detach().numpy(), slope))

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        sent, received, vectors = context.saved_tensors
        of_sent, of_received, of_vectors = map(torch.zeros_like, context.saved_tensors)
        for run, sources, targets in _runs(context.edges, sent):
            sums = sent.index_select(0, sources).add_(received.index_select(0, targets)).requires_grad_()
            with torch.enable_grad():
                bent = functional.leaky_relu(sums, context.slope)
            (of_sums,) = torch.autograd.grad(bent, sums, gradient[run, :, None] * vectors)
            of_vectors += bent.detach().mul_(gradient[run, :, None]).sum(0)
            of_sent.index_add_(0, sources, of_sums)
            of_received.index_add_(0, targets, of_sums)
        return of_sent, of_received, of_vectors, None, None
