"""Models by name: the built-in ones, those registered, and those of installed packages."""

import importlib
import importlib.util
import inspect
import math
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import GraphmillError, InputError, file_error
from ..graph.graph import Graph, require_graph
from ..runtime.checks import one_of, valid_seed, whole_number
from ..runtime.memory import require_memory
from .checkpoints import from_checkpoint, in_layer_order
from .column_roles import class_names, with_label
from .direction import direction_of
from .input_record import InputRecord
from .labels import LABELS, has_labels, labels_of, split_of
from .matching import label_for
from .model import Model, Shapes
from .models.built_in import BUILT_IN as BUILT_IN
from .models.stack import Stack, attends
from .passing import FUSED
from .weight_files import read_weights

ENTRY_POINTS = "graphmill.models"
_OTHER_SPELLINGS = {"graphsage": "sage"}
_MOST_LAYERS = 10_000
_registered: dict[str, type[Model]] = {}


def _checked(kind: Any) -> type[Model]:
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise InputError(f"a model is a name or a subclass of graphmill.gnn.Model, not {kind!r}")
    lacking = sorted(kind.__abstractmethods__)
    if not isinstance(getattr(kind, "name", None), str):
        lacking.append("name")
    if lacking:
        raise InputError(f"{kind.__name__} must define {', '.join(lacking)}")
    return kind


def register(kind: type[Model]) -> type[Model]:
    """Make a model of your own known by its `name`. It also works as a decorator.

    Args:
        kind: A subclass of `Model`. Its name must not be that of a built-in model.

    Returns:
        The same class.

    Example:
        >>> @gm.gnn.register
        ... class NeighborMean(gm.gnn.Model):
        ...     name = "neighbor-mean"
        ...
        ...     @classmethod
        ...     def shapes(cls, widths):
        ...         return {"weight": (widths[-1], widths[0])}
        ...
        ...     def build(self, weights):
        ...         self.weight = weights.linear("weight")
        ...         self.inputs, self.outputs = self.weight.shape
        ...
        ...     def forward(self, graph, x, mode):
        ...         return gm.gnn.spmm(gm.gnn.adjacency(graph), gm.gnn.gemm(x, self.weight), "mean")
        >>> gm.gnn.random_model("neighbor-mean", 8, outputs=2)
        <neighbor-mean: 8 features in, 2 out>
    """
    if _checked(kind).name.lower() in (*BUILT_IN, *_OTHER_SPELLINGS):
        raise InputError(f"{kind.name!r} is a built-in model; choose another name")
    _registered[kind.name.lower()] = kind
    return kind


def from_python_file(path: Path, name: str) -> type[Model]:
    """Run the file, and find the model by its `name` or its class's."""
    specification = importlib.util.spec_from_file_location(f"graphmill_model_{path.stem}", path)
    if not (specification and specification.loader and path.is_file()):
        raise file_error(path, "there is no such file")
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    kinds = [kind for kind in vars(module).values() if isinstance(kind, type) and issubclass(kind, Model)]
    own = [kind for kind in kinds if kind.__module__ == module.__name__]
    found = {
        label.lower(): kind for kind in own for label in (kind.__name__, getattr(kind, "name", "")) if label
    }
    return _checked(found[one_of(f"model in {path}", name.lower(), found)])


def model_class(model: str | type[Model]) -> type[Model]:
    if not isinstance(model, str):
        return _checked(model)
    name, known = _OTHER_SPELLINGS.get(model.lower(), model.lower()), BUILT_IN | _registered
    if name in known:
        return known[name]
    from importlib.metadata import entry_points

    installed = {point.name.lower(): point for point in entry_points(group=ENTRY_POINTS)}
    return _checked(installed[one_of("model", name, [*known, *installed])].load())


def load(
    model: str | type[Model],
    weights: str | os.PathLike[str] | Mapping[str, Any],
    *,
    trained_on: Graph | None = None,
    layer_order: str | Sequence[str] | None = None,
    **settings: Any,
) -> Model:
    """Load a model from weights that have PyG's keys.

    The depth, widths and heads come from the shapes. Half and double precision become float32. A missing or
    unused key is an error that lists them, which is how layer norms and edge features are refused.

    Layers named `convs.0.`, `convs.1.` and so on are taken for those of PyG's own model classes if the hidden
    layers are equally wide and all layers have as many heads. They load with PyG's defaults, and a notice
    lists the assumed settings. A module of your own with such keys looks the same, so give its settings
    yourself. Any other names or shapes mean a hand-written module, which needs `activation`.

    The keys of PyG 1.7 and 2.0 to 2.4 are understood too. So are the `res` of an attention layer, SAGE's
    projection, and batch norms: `norms.N.` between layers, and those inside GIN's MLP or directly after a
    Linear of its Sequential. A GCN of PyG 1.7 is refused if its shapes would also fit plain Linear layers.

    Args:
        model: "gcn", "gin", "sage", "gat", "gatv2", a registered name, or a subclass of `Model`.
        weights: A safetensors file, a `state_dict`, or a file from `torch.save`. The last needs the `torch`
            extra, and is read only by PyTorch's weights-only loader.
        trained_on: The graph that the model was trained on. The model then knows what its inputs mean, as
            one from `train` does.
        layer_order: The names of a hand-written module's layers, from first to last, as a list or as
            "stem,head". It is not needed if they differ only in a number, as `conv1` and `conv2` do. A gap
            in the numbers does need it, except in a `Sequential` or a `ModuleList`.
        **settings: What PyG does not save, such as `activation`, `aggregation` and `use_weights`. They
            override those that a file from graphmill records.

    Returns:
        The model, ready to be called on a graph.

    Example:
        >>> gm.gnn.random_model("gatv2", 8, hidden=16, outputs=3, heads=4).save("w.safetensors")
        >>> gm.gnn.load("gatv2", "w.safetensors")
        <gatv2: 8 features in, 3 out>
    """
    kind = model_class(model)
    if isinstance(weights, Mapping):
        loaded = from_checkpoint(kind, weights, settings, layer_order)
    elif isinstance(weights, str | os.PathLike):
        loaded = load_file(kind, Path(weights), settings, {}, layer_order)
    else:
        hint = "; pass its state_dict()" if hasattr(weights, "state_dict") else ""
        raise InputError(f"weights are a file's path or a state_dict, not {type(weights).__name__}{hint}")
    if trained_on is not None:
        _note_training(loaded, trained_on)
    return loaded


def _note_training(model: Model, graph: Graph) -> None:
    require_graph(graph)
    model.input_record, model.weights_path = InputRecord(), None
    label = label_for(model, graph) or LABELS
    features = model.checked_features(graph, None, FUSED)
    graph, labels, splits = with_label(graph, label), None, {}
    if has_labels(graph, label):
        labels = labels_of(graph, label)
        masks = {name: split_of(graph, name, labels) for name in ("train", "val")}
        splits = {name: mask for name, mask in masks.items() if mask is not None}
        model.origin["labels"] = label
    names = class_names(graph, label)[: max(model.outputs, 2)]
    if len(names) == max(model.outputs, 2):
        model.origin |= {"classes": len(names), "class_names": names}
    model.origin |= {"features": features.column_names, **direction_of(graph)}
    model.input_record = InputRecord.of(
        graph, features, model.settings, None if labels is None else label, labels, splits
    )


def load_file(
    kind: type[Model],
    path: Path,
    settings: dict[str, Any],
    defaults: dict[str, Any],
    layer_order: str | Sequence[str] | None = None,
) -> Model:
    """`settings` override what the file records, and `defaults` do not."""
    tensors, described = read_weights(path)
    try:
        if not described:
            return from_checkpoint(kind, tensors, defaults | settings, layer_order)
        if described.get("model") != kind.name:
            raise InputError(f"these are weights of {described.get('model')!r}, not of {kind.name!r}")
        for key in described["settings"]:
            one_of(f"setting of {kind.name}", key, kind.all_defaults())
        loaded = kind(in_layer_order(tensors, layer_order), **defaults | described["settings"] | settings)
        loaded.input_record, loaded.weights_path = InputRecord.from_json(described), path.absolute()
    except GraphmillError as error:
        raise file_error(path, str(error)) from None
    loaded.origin = described["origin"] if isinstance(described.get("origin"), dict) else {}
    return loaded


def has_heads(kind: type[Model]) -> bool:
    return attends(kind) if issubclass(kind, Stack) else "heads" in inspect.signature(kind.shapes).parameters


def shapes_for(
    kind: type[Model],
    inputs: int,
    settings: Mapping[str, Any],
    *,
    hidden: int,
    outputs: int | None,
    layers: int,
    heads: int,
) -> Shapes:
    """As PyG's models of these sizes have them."""
    inputs, hidden = whole_number("the features' width", inputs, 1), whole_number("hidden", hidden, 1)
    outputs = hidden if outputs is None else whole_number("outputs", outputs, 1)
    widths = [inputs, *[hidden] * (whole_number("layers", layers, 1, _MOST_LAYERS) - 1), outputs]
    if whole_number("heads", heads, 1) > 1 and not has_heads(kind):
        raise InputError(f"{kind.name} has no heads")
    if issubclass(kind, Stack):
        shapes = kind.shapes_with_head(widths, hidden, heads, settings)
    else:
        shapes = kind.shapes(widths, **{"heads": heads} if has_heads(kind) else {})
    require_memory(24 * sum(map(math.prod, shapes.values())), "weights of these widths")
    return shapes


def random_model(
    model: str | type[Model],
    inputs: int,
    *,
    hidden: int = 16,
    outputs: int | None = None,
    layers: int = 2,
    heads: int = 1,
    seed: int = 0,
    **settings: Any,
) -> Model:
    """Make a model with seeded random weights, for timing. Its outputs mean nothing, and its file says so.

    Args:
        model: A model's name or class, as for `load`.
        inputs: The number of features that each vertex has.
        hidden: The width of the layers before the last.
        outputs: The number of outputs; by default `hidden`.
        layers: The number of layers.
        heads: The number of attention heads. Hidden layers share their width among them, and the last layer
            averages them.
        seed: The seed of the weights.
        **settings: The model's settings, as for `load`.

    Returns:
        The model, ready to be called on a graph.

    Example:
        >>> model = gm.gnn.random_model("sage", 8, outputs=3)
        >>> model(gm.grid(4), np.ones((16, 8))).shape
        (16, 3)
    """
    kind, random = model_class(model), np.random.default_rng(valid_seed(seed))
    shapes = shapes_for(kind, inputs, settings, hidden=hidden, outputs=outputs, layers=layers, heads=heads)
    weights = {
        key: random.uniform(-1, 1, shape) * (math.sqrt(6 / sum(shape[-2:])) if len(shape) > 1 else 0.1)
        for key, shape in shapes.items()
    }
    made = kind(weights, **settings)
    made.origin = {"random": True, "seed": seed}
    return made
