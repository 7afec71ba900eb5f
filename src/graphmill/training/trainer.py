"""Training a vertex classifier, on the whole graph or, after a sample step, on mini-batches.

Result: the weights of the epoch with the best validation accuracy, and among equals the least loss.

Method: Glorot weights, Adam, dropout on each layer's input, and weight decay on the first layer. The
defaults are the paper's, for all four models, except its patience of 10, which stops GIN too soon.

Paper: Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional Networks", ICLR 2017.
"""

import copy
from dataclasses import fields
from typing import Any

import numpy as np

from ..errors import InputError
from ..gnn.column_roles import class_column, class_names, default_features, with_label
from ..gnn.direction import direction_of
from ..gnn.feature_rows import is_bag_of_words
from ..gnn.features import Features, features_of, named_if_usual
from ..gnn.labels import LABELS, accuracy, labels_of
from ..gnn.layer_edges import masked_layers, require_layers
from ..gnn.layouts import is_sampled
from ..gnn.leaks import refuse_leak
from ..gnn.meaning import Meaning
from ..gnn.model import Model
from ..gnn.registry import BUILT_IN, model_class, shapes_for
from ..gnn.selections import keys_of
from ..graph.graph import Graph, require_graph
from ..preprocess.quantize._binding import bind_features
from ..preprocess.registry import parse_steps, prepare
from ..preprocess.sample import sampling_of
from ..preprocess.sample._exact import ExactPass
from ..preprocess.sample._inference import check_pair, feature_rows
from ..preprocess.sparsify._training import Draw, earlier_draw, for_training, selections_of
from ..runtime.arrays import Array
from ..runtime.checks import whole_number
from ..runtime.extras import require
from ..runtime.gpu.choice import on_device
from ..runtime.phases import phase
from ..wording import by_interface
from .recipe import Recipe
from .splits import choose_splits, require_validation
from .study import Study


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
        hint = by_interface(python="labels=", command_line="--labels")
        raise InputError(f"training needs labels, but the graph has no vertex column {LABELS!r}; see {hint}")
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
    out = ExactPass(model, graph, feature_rows(model, graph, features), scored)(model._pruning(graph))
    return {name: accuracy(out, labels[scored], mask[scored]) for name, mask in splits.items()}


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
    draw: Draw | None,
    **others: Any,
) -> Study:
    """From the arguments of `train`, as `task_of` completes them.

    Edges learned earlier know their own split's labels, so `draw` draws that split again.
    """
    recipe = Recipe(*(others.pop(field.name) for field in fields(Recipe)))
    kind, classes_of, settings = require_trainable(model), _labels(graph, labels), others
    if sampling := sampling_of(graph):
        check_pair(sampling.method, kind.name, settings)
        if sampling.method == "vrgcn" and masked_layers(graph):
            raise InputError("sample:vrgcn needs all layers to share their edges; use sample:sage")
    classes = int(classes_of.max()) + 1
    classes = classes if outputs is None else whole_number("outputs (one for each class)", outputs, classes)
    splits, split_record = choose_splits(graph, classes_of, *draw or Draw(recipe.seed))
    features = features_of(graph, features)
    if settings.get("normalize_features") is None:
        settings["normalize_features"] = is_bag_of_words(features, graph)
    sizes = {"layers": layers, "hidden": hidden, "heads": heads}
    shapes = shapes_for(kind, features.shape[1], settings, outputs=classes, **sizes)
    require_layers(graph, layers)
    return Study(graph, features, classes_of, classes, splits, split_record, kind, shapes, settings, recipe)


def task_of(model: str | type[Model], features: Any, **options: Any) -> dict[str, Any]:
    """The arguments of `train` but for the graph and the steps, with its defaults for those not given."""
    task = (train.__kwdefaults__ or {}) | options | {"model": model_class(model).name, "features": features}
    return {key: value for key, value in task.items() if key not in ("steps", "allow_label_feature")}


def _after_steps(graph: Graph, steps: Any, task: dict[str, Any]) -> tuple[Graph, Features]:
    parsed, features = parse_steps([steps], task["seed"]), task["features"]
    if features._columns is None:  # binding may change it
        features = copy.copy(features)
    graph, parsed = bind_features(graph, features, parsed)
    return prepare(graph, *for_training(parsed, task | {"features": features})), features


def train(
    model: str | type[Model],
    graph: Graph,
    features: Any = None,
    *,
    steps: Any = (),
    labels: str | None = None,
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
    allow_label_feature: bool = False,
    **settings: Any,
) -> Model:
    """Train "gcn", "gin", "sage" or "gat" to predict the vertex column `labels`. It needs PyTorch.

    `features` is as for calling a model, and the other keywords are the model's settings. By default the
    columns are `x` and `y`, or a built graph's features and label. A label that is among the features is an
    error without `allow_label_feature`. The splits are the columns `train_mask`, `val_mask` and
    `test_mask`; a missing one is drawn from each vertex's id and `seed`. Training stops
    after `patience` epochs with no gain in validation accuracy or loss; 0 means never.
    `normalize_features` is by default on for features that are mostly 0 and never negative. The result's
    `origin` has the recipe, the split and the accuracies. After a `sample` step it trains on that sampler's
    batches; the accuracies are still those with all neighbours.

    `steps` are as for `prepare`: one, or a list. Given here, `sparsify:dropedge` draws anew in each epoch,
    and a learned sparsifier learns beside this model and saves its edges among the weights.
    """
    recipe = Recipe(epochs, learning_rate, weight_decay, dropout, patience, seed)
    require_graph(graph)
    require_trainable(model)
    from .fitting import fit
    from .pytorch import equal_threads, with_gradients

    sizes = {"layers": layers, "hidden": hidden, "outputs": outputs, "heads": heads}
    labels = class_column(graph) or LABELS if labels is None else labels
    _labels(graph, labels)
    graph = with_label(graph, labels)
    given = default_features(graph, labels) if features is None else features
    features = named_if_usual(graph, features_of(graph, given))
    if not allow_label_feature:
        refuse_leak(graph, features, labels)
    task = task_of(model, features, labels=labels, **sizes, **vars(recipe), **settings)
    direction = direction_of(graph)
    with on_device("cpu"), equal_threads(), with_gradients():
        if steps:
            graph, task["features"] = _after_steps(graph, steps, task)
        study = study_for(graph, draw=earlier_draw(graph), **task)
        require_validation(study.split_record, patience)
        with phase("train"):
            result = fit(study.network(), study.labels, study.splits, recipe)
        with phase("evaluate"):
            plain = study.kind(result.weights, **study.settings)
            accuracies = _accuracies(plain, graph, study.features, study.labels, study.splits)
    trained = study.kind(result.weights | keys_of(selections_of(graph)), **study.settings)
    trained.origin = {
        "classes": study.classes,
        "labels": labels,
        "features": study.features._columns,
        **direction,
        "recipe": vars(recipe),
        "split": study.split_record,
        "epochs_run": result.epochs_run,
        "best_epoch": result.best_epoch,
        "accuracy": accuracies,
    } | result.batches
    if names := class_names(graph, labels):
        trained.origin["class_names"] = names[: study.classes]  # the last may be on no vertex
    trained._meaning = Meaning.of(graph, study.features, trained.settings, labels, study.labels, study.splits)
    return trained
