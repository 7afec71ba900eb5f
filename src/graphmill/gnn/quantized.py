"""A model that was trained with quantized rows. Further keys among its weights say how:

- `quantized.features` is (bits, k): 1 bit for standardised signs, with k > 0 on the graph of the k nearest;
  more bits for Degree-Quant's grid.
- `quantized.rows.N` is (bits, low, step): the grid of layer N's input, or with 1 bit its centred signs.
"""

from typing import Any

import numpy as np

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.packed import Statistics
from ..graph.packed_codes import Levels
from ..graph.packed_parts import Projected
from ..operators.matrix.packing import affine_block, levels, sign_block
from ..preprocess.catalog import step_of
from ..runtime.arrays import Array
from ..runtime.gpu.choice import on_device
from ..runtime.phases import phase
from .features import Features, packed_as_trained
from .packed_features import agree, is_marked, other_statistics, statistics_of
from .weights import Weights

FEATURES_KEY, ROWS_KEY = "quantized.features", "quantized.rows.{}"
SIGNS, STEADY = 1, 1e-4  # the second is added to a deviation, so that a constant row becomes 0
_NEAREST, _SIGNS_STEP, _GRID_STEP = "quantize:binary-dgcnn", "quantize:bigcn", "quantize:degree-quant"


def packed_rows(x: Array, bits: int, low: float = 0.0, step: float = 0.0) -> Levels:
    if bits != SIGNS:
        return levels(affine_block(x, bits, scales=np.array([[low, step]], np.float64)), x.shape[1], bits)
    centred = x - x.mean(axis=1, keepdims=True)
    return levels(sign_block(centred / (centred.std(axis=1, keepdims=True) + STEADY)), x.shape[1], bits)


class Quantized:
    """It does nothing for weights without those keys."""

    def __init__(self, weights: Weights | None = None, layers: int = 0) -> None:
        def taken(key: str, size: int) -> Any:
            if weights is None or key not in weights:
                return None
            bits, *rest = weights.take(key, size).tolist()
            if bits not in (SIGNS, 4, 8) or rest[-1] < 0:
                raise InputError(f"{key} must start with 1, 4 or 8 bits, and end in no negative number")
            return int(bits), *rest

        self._features = taken(FEATURES_KEY, 2)
        self.rows = {at: found for at in range(1, layers) if (found := taken(ROWS_KEY.format(at), 3))}

    @property
    def steps(self) -> tuple[str, ...]:
        """Those that pack features as the model reads them."""
        if self._features is None:
            return ()
        return (_SIGNS_STEP, _NEAREST) if self._features[0] == SIGNS else (_GRID_STEP,)

    def step(self, statistics: Statistics | None, with_edges: bool = False) -> Any:
        bits, k = self._features
        columns = {"column": "/".join(statistics or ())} if with_edges else {}
        if bits != SIGNS:
            step = step_of(_GRID_STEP, {"bits": bits, **columns})
        elif k and with_edges:
            step = step_of(_NEAREST, {"k": int(k), **columns})
        else:
            step = step_of(_SIGNS_STEP, columns)
        return step.as_trained(statistics)

    def features(self, graph: Graph, features: Features, statistics: Statistics | None) -> Features:
        """As the model was trained to see them."""
        (bits, k), are_signs = self._features or (0, 0), is_marked(features.packed, "standardized")
        if k and not graph.attachments.has_nearest_neighbors:
            raise InputError(
                "the model was trained on a graph of nearest neighbours, "
                f"so it runs only after {_NEAREST},k={k:.0f}"
            )
        if (bits == SIGNS and not are_signs) or (bits and features.packed is None):
            return packed_as_trained(graph, features, self.step(statistics))
        own = statistics_of(features.packed)
        if bits and statistics and (own or are_signs) and not agree(own, statistics):
            raise other_statistics()
        return features

    def require_trained_for(self, features: Features, normalizes: bool) -> None:
        """Some steps do not round the features, but turn them into something else."""
        if is_marked(features.packed, "standardized") and (self._features or (0,))[0] != SIGNS:
            raise InputError(
                "the features are signs of standardised values, which this model was not trained on; "
                "train it after that step, or use one that rounds, such as quantize:affine"
            )
        if normalizes and isinstance(features.packed, Projected):
            raise InputError(
                "the model scales rows by their sums, which a projection loses; "
                "train it after that step, or leave the projection out"
            )

    def layer_input(self, number: int, x: Any) -> Any:
        if number not in self.rows:
            return x
        rows = np.asarray(x)
        with on_device("cpu"), phase("pack rows"):
            return packed_rows(rows, *self.rows[number])
