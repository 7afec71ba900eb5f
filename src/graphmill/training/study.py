"""What one training needs, checked: the data, the splits, the model's form and the recipe."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..gnn.features import Features
from ..gnn.model import Shapes
from ..graph.graph import Graph
from ..runtime.arrays import Array
from .recipe import Recipe

if TYPE_CHECKING:
    from .network import Network


def _glorot(shapes: Shapes, seed: int) -> dict[str, Array]:
    random = np.random.default_rng(seed)
    return {
        key: random.uniform(-1, 1, shape) * math.sqrt(6 / sum(shape[-2:])) if shape[1:] else np.zeros(shape)
        for key, shape in shapes.items()
    }


@dataclass(frozen=True)
class Study:
    graph: Graph
    features: Features
    labels: Array
    classes: int
    splits: dict[str, Array]
    split_record: dict[str, Any]
    kind: Any
    shapes: Shapes
    settings: dict[str, Any]
    recipe: Recipe

    def network(self) -> "Network":
        """With the same first weights each time."""
        from .network import Network

        model = self.kind(_glorot(self.shapes, self.recipe.seed), **self.settings)
        return Network(model, self.graph, self.features)
