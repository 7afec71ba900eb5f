"""What one training needs, checked: the data, the splits, the model's form and the recipe."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..gnn.feature_rows import is_bag_of_words
from ..gnn.features import Features, features_of
from ..gnn.labels import LABELS, labels_of
from ..gnn.layer_edges import masked_layers, require_layers
from ..gnn.mini_batches import check_pair
from ..gnn.model import Model, Shapes
from ..gnn.registry import BUILT_IN, model_class, shapes_for
from ..graph.attachments import SplitDraw
from ..graph.graph import Graph
from ..preprocess.sample import sampling_of
from ..preprocess.sample.vrgcn import VarianceReduced
from ..runtime.arrays import Array
from ..runtime.checks import whole_number
from ..runtime.extras import require
from ..runtime.phases import phase
from ..wording import by_interface
from .recipe import Recipe
from .splits import choose_splits

if TYPE_CHECKING:
    from .network import Network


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

        model = self.kind(self.kind.first_weights(self.shapes, self.recipe.seed), **self.settings)
        if sampling := sampling_of(self.graph):
            check_pair(sampling, model)
        return Network(model, self.graph, self.features)


def require_trainable(model: str | type[Model]) -> Any:
    """The model's class, once PyTorch is known to be there."""
    kind = model_class(model)
    if kind not in BUILT_IN.values():
        raise InputError(f"only {', '.join(BUILT_IN)} can be trained here, not {kind.name}")
    with phase("import torch"):
        require("torch", "torch")
    return kind


def checked_labels(graph: Graph, column: str) -> Array:
    if not isinstance(column, str):
        raise InputError(
            "labels must name a vertex column; add one with graph.with_columns(vertex={'y': labels})"
        )
    if column == LABELS and column not in graph.vertex_columns:
        hint = by_interface(python="labels=", command_line="--labels")
        raise InputError(f"training needs labels, but the graph has no vertex column {LABELS!r}; see {hint}")
    labels = labels_of(graph, column)
    if labels.max(initial=0) < 1:
        raise InputError(f"training needs labels of at least two classes, numbered from 0, in {column!r}")
    return labels


def study_for(
    graph: Graph,
    model: str | type[Model],
    features: Any = None,
    *,
    labels: str,
    layers: int,
    hidden: int,
    outputs: int | None,
    heads: int,
    **others: Any,
) -> Study:
    """From the arguments of `train`, with none left out.

    Edges learned earlier know their own split's labels, so that split is drawn again.
    """
    recipe = Recipe(*(others.pop(field.name) for field in fields(Recipe)))
    kind, classes_of, settings = require_trainable(model), checked_labels(graph, labels), others
    if isinstance(sampling_of(graph), VarianceReduced) and masked_layers(graph):
        raise InputError("sample:vrgcn needs all layers to share their edges; use sample:sage")
    classes = int(classes_of.max()) + 1
    classes = classes if outputs is None else whole_number("outputs (one for each class)", outputs, classes)
    draw = graph.attachments.learned_split or SplitDraw(recipe.seed)
    splits, split_record = choose_splits(graph, classes_of, *draw)
    features = features_of(graph, features)
    if settings.get("normalize_features") is None:
        settings["normalize_features"] = is_bag_of_words(features, graph)
    sizes = {"layers": layers, "hidden": hidden, "heads": heads}
    shapes = shapes_for(kind, features.shape[1], settings, outputs=classes, **sizes)
    require_layers(graph, layers)
    return Study(graph, features, classes_of, classes, splits, split_record, kind, shapes, settings, recipe)
