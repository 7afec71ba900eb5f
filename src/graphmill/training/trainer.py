"""Training a vertex classifier, on the whole graph or, after a sample step, on mini-batches.

Result: the weights of the epoch with the best validation accuracy, and among equals the least loss.

Method: Glorot weights, Adam, dropout on each layer's input, and weight decay on the first layer. The
defaults are the paper's, for all four models, except its patience of 10, which stops GIN too soon.

Paper: Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional Networks", ICLR 2017.
"""

import math
from typing import Any

import numpy as np

from ..errors import InputError
from ..gnn.feature_rows import is_bag_of_words
from ..gnn.features import Features, features_of
from ..gnn.labels import LABELS, accuracy, labels_of
from ..gnn.layouts import is_sampled
from ..gnn.model import Model, Shapes
from ..gnn.registry import BUILT_IN, model_class, shapes_for
from ..graph.graph import Graph, require_graph
from ..preprocess.sample import sampling_of
from ..preprocess.sample._exact import ExactPass
from ..preprocess.sample._inference import check_pair, feature_rows
from ..runtime.arrays import Array
from ..runtime.checks import whole_number
from ..runtime.extras import require
from ..runtime.gpu.choice import on_device
from ..runtime.phases import phase
from .recipe import Recipe
from .splits import choose_splits


def require_trainable(model: str | type[Model]) -> Any:
    """The model's class, once PyTorch is known to be there."""
    kind = model_class(model)
    if kind not in BUILT_IN.values():
        raise InputError(f"only {', '.join(BUILT_IN)} can be trained here, not {kind.name}")
    with phase("import torch"):
        require("torch", "torch")
    return kind


def _labels(graph: Graph, column: str) -> Array:
    if not isinstance(column, str):
        raise InputError(
            "labels must name a vertex column; add one with graph.with_columns(vertex={'y': labels})"
        )
    if column == LABELS and column not in graph.vertex_columns:
        raise InputError(
            f"training needs labels, but the graph has no vertex column {LABELS!r}; see --labels"
        )
    labels = labels_of(graph, column)
    if labels.max(initial=0) < 1:
        raise InputError(f"training needs labels of at least two classes, numbered from 0, in {column!r}")
    return labels


def _accuracies(
    model: Any, graph: Graph, features: Features, labels: Array, splits: dict[str, Array]
) -> dict[str, float | None]:
    """With all neighbours, however the model was trained."""
    if not is_sampled(graph):
        out = model(graph, features)
        return {name: accuracy(out, labels, mask) for name, mask in splits.items()}
    scored = np.flatnonzero(np.any(list(splits.values()), axis=0))
    out = ExactPass(model, graph, feature_rows(model, graph, features), scored)(model)
    return {name: accuracy(out, labels[scored], mask[scored]) for name, mask in splits.items()}


def _glorot(shapes: Shapes, seed: int) -> dict[str, Array]:
    random = np.random.default_rng(seed)
    return {
        key: random.uniform(-1, 1, shape) * math.sqrt(6 / sum(shape[-2:])) if shape[1:] else np.zeros(shape)
        for key, shape in shapes.items()
    }


def train(
    model: str | type[Model],
    graph: Graph,
    features: Any = None,
    *,
    labels: str = LABELS,
    layers: int = 2,
    hidden: int = 16,
    outputs: int | None = None,
    heads: int = 1,
    epochs: int = 200,
    learning_rate: float = 0.01,
    weight_decay: float = 5e-4,
    dropout: float = 0.5,
    patience: int = 50,
    seed: int = 0,
    **settings: Any,
) -> Model:
    """Train "gcn", "gin", "sage" or "gat" to predict the vertex column `labels`. It needs PyTorch.

    `features` is as for calling a model, and the other keywords are the model's settings. The splits are
    the columns `train_mask`, `val_mask` and `test_mask`; a missing one is drawn by `seed`. Training stops
    after `patience` epochs with no gain in validation accuracy or loss; 0 means never.
    `normalize_features` is by default on for features that are mostly 0 and never negative. The result's
    `origin` has the recipe, the split and the accuracies. After a `sample` step it trains on that sampler's
    batches; the accuracies are still those with all neighbours.
    """
    recipe = Recipe(epochs, learning_rate, weight_decay, dropout, patience, seed)
    require_graph(graph)
    kind, classes_of = require_trainable(model), _labels(graph, labels)
    if sampling := sampling_of(graph):
        check_pair(sampling.method, kind.name, settings)
    from .fitting import fit
    from .network import Network
    from .pytorch import equal_threads, with_gradients

    classes = int(classes_of.max()) + 1
    classes = classes if outputs is None else whole_number("outputs (one for each class)", outputs, classes)
    splits, split_record = choose_splits(graph, classes_of, recipe.seed)
    with on_device("cpu"), equal_threads(), with_gradients():
        features = features_of(graph, features)
        if settings.get("normalize_features") is None:
            settings["normalize_features"] = is_bag_of_words(features, graph)
        sizes = {"layers": layers, "hidden": hidden, "heads": heads}
        shapes = shapes_for(kind, features.shape[1], settings, outputs=classes, **sizes)
        with phase("train"):
            network = Network(kind(_glorot(shapes, recipe.seed), **settings), graph, features)
            result = fit(network, classes_of, splits, recipe)
        trained = kind(result.weights, **settings)
        with phase("evaluate"):
            accuracies = _accuracies(trained, graph, features, classes_of, splits)
    trained.origin = {
        "classes": classes,
        "labels": labels,
        "features": features._columns,
        "directed": graph.directed,
        "recipe": vars(recipe),
        "split": split_record,
        "epochs_run": result.epochs_run,
        "best_epoch": result.best_epoch,
        "accuracy": accuracies,
    } | result.batches
    return trained
