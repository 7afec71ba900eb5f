"""AS-GCN's sampler, learned along with the model.

A vertex is drawn in proportion to its links to the layer above, times |g . x| for its features x. The
vector g descends on the second moment of the last layer's estimate, which is its variance plus a constant.

Paper: Huang, Zhang, Rong and Huang, "Adaptive Sampling Towards Fast Graph Representation Learning",
NeurIPS 2018. Its skip connections and attention are left out, and the variance trains only g.
"""

import copy
from typing import Any

import numpy as np
import torch

from ..operators.matrix.sparse import SparseMatrix
from ..runtime.arrays import Array
from .network import Network
from .plugins import Plugin
from .products import SparseInput, block_product
from .wiring import View

_FLOOR = 0.1  # of the candidates' mean score, added to each: any of them must have a chance


def _lengths(x: Any) -> Array:
    """Each row's, squared."""
    if isinstance(x, SparseInput):
        return np.bincount(x.matrix.rows, np.square(x.matrix.held_values), x.matrix.shape[0])
    return x.detach().square().sum(1).numpy()


class LearnedScores(Plugin):
    def __init__(self, network: Network, trained: Array) -> None:
        super().__init__(network, trained)
        self.projection = torch.ones(network.model.inputs, 1, requires_grad=True)
        self._sent = np.empty(0)

    def parameters(self) -> list[torch.Tensor]:
        return [self.projection]

    def steer(self, sampler: Any) -> Any:
        steered = copy.copy(sampler)
        steered._scores = self  # so that only a batch's candidates are ever scored
        return steered

    def _scores(self, positions: Array) -> torch.Tensor:
        x: Any = self.network.feature_rows(positions)
        is_sparse = isinstance(x, SparseMatrix)
        sizes = (
            block_product(x, self.projection) if is_sparse else torch.from_numpy(x) @ self.projection
        ).abs()
        return sizes[:, 0] + _FLOOR * (sizes.mean().item() or 1)

    def __getitem__(self, positions: Array) -> Array:
        with torch.no_grad():
            return np.nan_to_num(self._scores(positions).double().numpy(), nan=1, posinf=1)

    def inputs(self, number: int, x: Any, view: View) -> Any:
        if number == len(view.wirings) - 1:
            self._sent = _lengths(x)
        return x

    def penalty(self, view: View) -> torch.Tensor | float:
        """The logarithm of the sum over u of a(u) / q(u), where a(u) adds up the squares of u's messages."""
        assert view.batch is not None
        draws, wiring = view.batch.draws[0], view.wirings[-1]
        links, entries = wiring.links, wiring.links.sources
        if links.factors is None:
            return 0.0
        targets = np.repeat(links.targets, np.diff(links.offsets))
        degrees = view.batch.degrees + 1.0
        # A drawn vertex stands for `factor` others, which makes this sum an estimate of that over all.
        squares = (
            links.factors * self._sent[entries] / degrees[entries] * (links.vertices[entries] != targets)
        )
        squares /= np.repeat(degrees[: wiring.num_targets], np.diff(links.offsets))
        if not squares.sum() > 0:
            return 0.0
        sorter = np.argsort(draws.positions)
        candidates = sorter[np.searchsorted(draws.positions, links.vertices[entries], sorter=sorter)]
        masses = torch.from_numpy(draws.probabilities / draws.scores) * self._scores(draws.positions)
        return (
            torch.from_numpy(squares) / masses[torch.from_numpy(candidates)]
        ).sum().log() + masses.sum().log()
