"""Training a vertex classifier, on the whole graph or, after a sample step, on mini-batches.

Result: the weights of the epoch with the best validation accuracy, and among equals the least loss.

Method: Glorot weights, Adam, dropout on each layer's input, and weight decay on the first layer. The
defaults are the paper's, for all four models, except its patience of 10, which stops GIN too soon.

Paper: Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional Networks", ICLR 2017.
"""

import copy
from typing import Any

import numpy as np

from ..gnn.binding import bind_features
from ..gnn.column_roles import class_column, class_names, default_features, with_label
from ..gnn.direction import direction_of
from ..gnn.exact_pass import ExactPass
from ..gnn.features import Features, features_of, named_if_usual
from ..gnn.input_record import InputRecord
from ..gnn.labels import LABELS, accuracy
from ..gnn.layouts import is_sampled
from ..gnn.leaks import refuse_leak
from ..gnn.mini_batches import feature_rows
from ..gnn.model import Model
from ..gnn.registry import model_class
from ..gnn.selections import keys_of
from ..graph.graph import Graph, require_graph
from ..preprocess.sparsify.common.training import for_training
from ..runtime.arrays import Array
from ..runtime.gpu.choice import on_device
from ..runtime.phases import phase
from ..training.recipe import Recipe
from ..training.splits import require_validation
from ..training.study import checked_labels, require_trainable, study_for
from .steps import parse_steps, prepare


def _accuracies(
    model: Any, graph: Graph, features: Features, labels: Array, splits: dict[str, Array]
) -> dict[str, float | None]:
    """With all neighbours, however the model was trained."""
    if not is_sampled(graph):
        out = model(graph, features)
        return {name: accuracy(out, labels, mask) for name, mask in splits.items()}
    scored = np.flatnonzero(np.any(list(splits.values()), axis=0))
    out = ExactPass(model, graph, feature_rows(model, graph, features), scored)(model.pruning_on(graph))
    return {name: accuracy(out, labels[scored], mask[scored]) for name, mask in splits.items()}


def task_of(model: str | type[Model], features: Any, **options: Any) -> dict[str, Any]:
    """The arguments of `train` but for the graph and the steps, with its defaults for those not given."""
    task = (train.__kwdefaults__ or {}) | options | {"model": model_class(model).name, "features": features}
    return {key: value for key, value in task.items() if key not in ("steps", "allow_label_feature")}


def _after_steps(graph: Graph, steps: Any, task: dict[str, Any]) -> tuple[Graph, Features]:
    parsed, features = parse_steps([steps], task["seed"]), task["features"]
    if features.column_names is None:  # binding may change it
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
    """Train a model to predict each vertex's class. It needs PyTorch.

    The splits are the columns `train_mask`, `val_mask` and `test_mask`. A missing one is drawn from each
    vertex's id and `seed`. After a `sample` step it trains on that sampler's batches, but the accuracies are
    still those with all neighbours.

    Args:
        model: The name of a built-in model, such as `"gcn"`.
        graph: The graph.
        features: As for calling a model. By default they are the column `x`, or a built graph's features.
        steps: One step or a list, as for `prepare`. Given here, `sparsify:dropedge` draws anew in each epoch,
            and a learned sparsifier learns beside this model and saves its edges among the weights.
        labels: The vertex column to predict. By default it is `y`, or a built graph's label.
        layers: The number of layers.
        hidden: The width of the hidden layers.
        outputs: The number of classes. By default the labels give it.
        heads: The number of attention heads.
        epochs: The most epochs to run.
        learning_rate: Adam's learning rate.
        weight_decay: The decay of the first layer's weights.
        dropout: The share of each layer's input to drop.
        patience: Stop after this many epochs with no gain in validation accuracy or loss. 0 means never.
        seed: The seed of the weights, the dropout and any split that is drawn.
        allow_label_feature: Accept a label that is among the features, which is otherwise an error.
        **settings: The model's settings. `normalize_features` is on by default for features that are mostly 0
            and never negative.

    Returns:
        The model of the best epoch. Its `origin` has the recipe, the split and the accuracies.

    Example:
        >>> x = np.random.default_rng(0).normal(size=(100, 4))
        >>> graph = gm.grid(10).with_columns(vertex={"x": x, "y": np.arange(100) // 50})
        >>> gm.train("gcn", graph, epochs=5)
        <gcn: 4 features in, 2 out>
    """
    recipe = Recipe(epochs, learning_rate, weight_decay, dropout, patience, seed)
    require_graph(graph)
    require_trainable(model)
    from ..training.fitting import fit
    from ..training.pytorch import equal_threads, with_gradients
    from ..training.tasks import VertexClasses

    sizes = {"layers": layers, "hidden": hidden, "outputs": outputs, "heads": heads}
    labels = class_column(graph) or LABELS if labels is None else labels
    checked_labels(graph, labels)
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
        study = study_for(graph, **task)
        require_validation(study.split_record, patience)
        with phase("train"):
            result = fit(study.network(), VertexClasses(study.labels, study.splits), recipe)
        with phase("evaluate"):
            plain = study.kind(result.weights, **study.settings)
            accuracies = _accuracies(plain, graph, study.features, study.labels, study.splits)
    trained = study.kind(
        result.weights | keys_of(graph.attachments.for_training.selections), **study.settings
    )
    trained.origin = {
        "classes": study.classes,
        "labels": labels,
        "features": study.features.column_names,
        **direction,
        "recipe": vars(recipe),
        "split": study.split_record,
        "epochs_run": result.epochs_run,
        "best_epoch": result.best_epoch,
        "accuracy": accuracies,
    } | result.batches
    if names := class_names(graph, labels):
        trained.origin["class_names"] = names[: study.classes]  # the last may be on no vertex
    trained.input_record = InputRecord.of(
        graph, study.features, trained.settings, labels, study.labels, study.splits
    )
    return trained
