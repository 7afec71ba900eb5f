"""What every model shares: settings, checks, features in and results out."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from ..errors import InputError
from ..graph.graph import Graph, require_graph
from ..graph.streamed import StreamedGraph, require_room
from ..graph.views import notice_once
from ..operators.matrix.operands import Dense, dense
from ..operators.matrix.rows import index_select
from ..runtime.arrays import Array
from ..runtime.checks import one_of
from ..runtime.gpu.choice import on_device
from . import layer_edges, skipping
from .differences import require_weights
from .direction import require_direction
from .features import Features
from .graph_matrices import InternalGraph
from .input_record import InputRecord
from .layer_edges import masked_layers
from .layouts import is_sampled, refuse_sampled
from .matching import features_for
from .passing import FUSED, MODES
from .quantized import Quantized
from .selections import Selection, as_selected
from .skipping import thresholds_of
from .weight_files import write_weights
from .weights import Weights

Shapes = dict[str, tuple[int, ...]]
_KINDS = {bool: "True or False", int: "a whole number", float: "a finite number", str: "text"}


def _setting(name: str, value: Any, default: Any) -> Any:
    value, kind = value.item() if isinstance(value, np.generic) else value, type(default)
    if kind is float and type(value) in (int, float) and abs(value) <= sys.float_info.max:
        return float(value)
    if kind is float or type(value) is not kind:
        raise InputError(f"{name} must be {_KINDS.get(kind, kind.__name__)}, not {value!r}")
    return value


class Model(ABC):
    """A GNN with its weights. Get one from `load`, `random_model` or `train`, and call it.

    A subclass sets `name`, perhaps `defaults`, and writes `shapes`, `build` and `forward`.

    Attributes:
        inputs: The number of features that it takes for each vertex.
        outputs: The number of values that it gives for each vertex.
        weights: Its arrays, by PyG's names.
        settings: What the weights do not say, such as the activation.
        origin: How the weights were made, where that is known.
    """

    name: ClassVar[str]
    defaults: ClassVar[Mapping[str, Any]] = {}  # settings: what the weights do not say
    takes_sparse_features = False  # whether, in mode "fused", `forward` may get a SparseMatrix as `x`
    _takes_packed_features = False
    quantized_training = Quantized()
    edge_selections: tuple[Selection, ...] = ()
    input_record = InputRecord()
    weights_path: Path | None = None  # a file that has these weights and their meaning

    inputs: int
    outputs: int

    def __init__(self, weights: Mapping[str, Any], **settings: Any) -> None:
        defaults = self.all_defaults()
        given = {one_of(f"setting of {self.name}", key, defaults): value for key, value in settings.items()}
        if given.get("aggregation") == "add":  # PyG's other name for it
            given["aggregation"] = "sum"
        self.settings = MappingProxyType(
            {key: _setting(key, given.get(key, default), default) for key, default in defaults.items()}
        )
        self.origin: dict[str, Any] = {}  # how the weights were made, where that is known
        reader = Weights(weights, self.name)
        self.weights = MappingProxyType(reader._tensors)
        self.build(reader)
        if reader.unused():
            reader.refuse([])

    @classmethod
    def all_defaults(cls) -> dict[str, Any]:
        return {**cls.defaults, "normalize_features": cls.defaults.get("normalize_features", False)}

    @classmethod
    @abstractmethod
    def shapes(cls, widths: list[int]) -> Shapes:
        """The keys and shapes of weights for these widths: the features', then each layer's."""

    @abstractmethod
    def build(self, weights: Weights) -> None:
        """Take the weights, and set `inputs` and `outputs`."""

    @abstractmethod
    def forward(self, graph: Any, x: Any, mode: str) -> Dense:
        """A row for each vertex. Rows are in the graph's internal order: those of `x`, of
        `adjacency(graph)`, and of `graph.to_internal(values)`.
        """

    def __repr__(self) -> str:
        return f"<{self.name}: {self.inputs:,} features in, {self.outputs:,} out>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (type(self), dict(self.weights), dict(self.settings), self.origin, self.input_record)

    def __call__(
        self, graph: Graph, features: Any = None, *, mode: str = FUSED, device: str | None = None
    ) -> Array:
        """Run the model on a graph. After a `sample` step, it runs on that sampler's batches.

        Args:
            graph: The graph.
            features: A dense or SciPy matrix with rows as `graph.ids`, a `Features`, or the names of vertex
                columns. By default they are the columns that it was trained on. Named columns are matched by
                name, and must mean what they meant in training.
            mode: `"fused"`, `"spmm"` or `"mp"`.
            device: `"cpu"`, `"cuda"`, `"hip"` or `"opencl"`. By default it is that of `on_device`, or else
                the CPU.

        Returns:
            The last layer's output as float32, with rows as `graph.ids`.

        Example:
            >>> gm.gnn.random_model("gcn", 4, outputs=2)(gm.grid(3), np.ones((9, 4))).shape
            (9, 2)
        """
        require_graph(graph)
        features = self.matched_features(graph, features)
        graph = as_selected(graph, self.edge_selections)
        if is_sampled(graph):
            with on_device(device):
                return self.pruning_on(graph)._on_batches(
                    graph, self.checked_features(graph, features, mode), mode
                )
        with on_device(device):
            out = np.asarray(self.internal_output(graph, features, mode))
        if graph.topology.internal_of is None:
            return out if out.flags.writeable else out.copy()
        with on_device("cpu"):
            return np.asarray(index_select(out, graph.topology.internal_of))

    @property
    def quantizer(self) -> Any:
        """The step that packs features by the statistics of the model's training, if it recorded any."""
        if self.quantized_training.steps:
            return self.quantized_training.step(self.input_record.statistics, with_edges=True)
        rounding = self.input_record.rounding
        return rounding.step() if rounding and rounding.is_repeatable else None

    def matched_features(self, graph: Graph, features: Any) -> Features:
        """Its inputs, once they and the graph are known to mean what they did in training."""
        matched = features_for(self, graph, features)
        if self.settings.get("use_weights"):
            require_weights(self.input_record, graph)
        require_direction(self.origin, graph, self.input_record.build)
        return matched

    def pruning_on(self, graph: Graph) -> "Model":
        """The model that runs on this graph. Only the built-in ones prune layer by layer."""
        if masked_layers(graph) or thresholds_of(graph):
            told = f"{self.name} is a model of your own, so every layer runs on all of the graph's edges"
            notice_once(graph, "pruning", told)
        return self

    def _on_batches(self, graph: Graph, features: Features, mode: str) -> Array:
        raise InputError(
            f"only the built-in models run on mini-batches, not {self.name}; leave out the sample step"
        )

    def graph_for_all_layers(self, graph: Graph, user: str) -> Graph:
        """The graph for a `user` that runs every layer on the same edges."""
        graph = as_selected(graph, self.edge_selections)
        for step, applies in ((layer_edges.STEP, masked_layers), (skipping.STEP, thresholds_of)):
            if applies(graph):
                raise InputError(f"{user} has the same edges in every layer, so it cannot follow {step}")
        return graph

    def widest_layer(self) -> int:
        return self.outputs

    def require_room(self, graph: Graph, features: Features | None = None) -> None:
        """Under a memory limit: the features, a reordered or normalised copy, and three layers' outputs."""
        if not isinstance(graph, StreamedGraph):
            return
        copies = 1 + (graph.topology.order is not None) + self.settings["normalize_features"]
        row = 4 * self.inputs
        if self._takes_packed_features and features and features.packed is not None:
            row = features.packed.nbytes // max(graph.num_vertices, 1)
        each = copies * row + 4 * 3 * self.widest_layer() + 24
        require_room(graph, each * graph.num_vertices, f"the features and layers of {self.name}")

    def recorded_class_names(self) -> list[str]:
        """Those that `train` recorded, if each output has one."""
        names = self.origin.get("class_names")
        is_whole = isinstance(names, list) and len(names) == max(self.outputs, 2)
        return list(map(str, names or ())) if is_whole else []

    def checked_features(self, graph: Graph, features: Any, mode: str) -> Features:
        require_graph(graph)
        one_of("mode", mode, MODES)
        features = features_for(self, graph, features)
        if features.shape[0] == graph.num_vertices and features.shape[1] != self.inputs:
            raise InputError(
                f"the model takes {self.inputs:,} features for each vertex, "
                f"but these are {features.shape[1]:,} wide"
            )
        if not self.origin.get("random"):  # whose outputs serve only for timing
            self.quantized_training.require_trained_for(features, self.settings["normalize_features"])
        if self.input_record.rounding:
            self.input_record.rounding.require_alike(features.packed)
        features, least = (
            self.quantized_training.features(graph, features, self.input_record.statistics),
            self.input_record.least,
        )
        return features if least is None else features._normalized_from(graph, least)

    def internal_output(self, graph: Graph, features: Any, mode: str) -> Dense:
        """The output in internal order, left on the current device."""
        graph = as_selected(graph, self.edge_selections)
        features = self.checked_features(graph, features, mode)
        refuse_sampled(graph, "this")
        self.require_room(graph, features)
        x: Any
        may_be_sparse, normalize = (
            self.takes_sparse_features and mode == FUSED,
            self.settings["normalize_features"],
        )
        if self._takes_packed_features and features.packed is not None:
            x = (features.packed_or_sparse if may_be_sparse else features.packed_for)(graph, normalize)
        else:
            x = features.matrix_for(graph, may_be_sparse, normalize)
        out = self.pruning_on(graph).forward(InternalGraph(graph), x, mode)
        return dense(out, f"the output of {self.name}", (graph.num_vertices, self.outputs))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights as safetensors, with the settings and what the inputs mean.

        Args:
            path: The file, such as `NAME.safetensors`.

        Example:
            >>> gm.gnn.random_model("gcn", 4, outputs=2).save("gcn.safetensors")
            >>> gm.gnn.load("gcn", "gcn.safetensors")
            <gcn: 4 features in, 2 out>
        """
        self.write_file(Path(path))

    def write_file(self, path: Path, inputs: Iterable[str | Path] = ()) -> None:
        described = {"model": self.name, "settings": dict(self.settings), "origin": self.origin}
        write_weights(self.weights, described | self.input_record.as_json(), path, inputs)
        self.weights_path = path.absolute()


def _rebuilt(
    kind: type[Model],
    weights: Any,
    settings: Any,
    origin: dict[str, Any],
    meaning: InputRecord = Model.input_record,
) -> Model:
    model = kind(weights, **settings)
    model.origin, model.input_record = origin, meaning
    return model
