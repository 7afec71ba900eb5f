"""What a model is trained for. A network only gives a row for each vertex; a task scores those."""

from collections.abc import Sequence

import numpy as np

from ..gnn.layouts import is_sampled
from ..runtime.arrays import Array
from .epochs import Epochs, FullBatch, MiniBatches
from .network import Network
from .plugins import Plugin


class VertexClasses:
    """A class for each vertex, by cross-entropy. With no validation split, the training split judges."""

    def __init__(self, labels: Array, splits: dict[str, Array]) -> None:
        self.validates = bool(splits["val"].any())
        self.trained = np.flatnonzero(splits["train"])  # the vertices whose outputs get a gradient
        self._labels, self._judged = labels, np.flatnonzero(splits["val" if self.validates else "train"])

    def epochs(self, network: Network, plugins: Sequence[Plugin]) -> Epochs:
        kind = MiniBatches if is_sampled(network.graph) else FullBatch
        return kind(network, self._labels, self.trained, self._judged, plugins)
