"""What running in PyG and in DGL share: the features, the checks, and whatever lies between the layers."""

import contextlib
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch

from ...errors import DeviceError, LimitError
from ...gnn.block_matrices import Pooling
from ...gnn.features import Features
from ...gnn.graph_matrices import degree_scale, matrix_of
from ...gnn.layers.base import Layer
from ...gnn.layers.gin import GinLayer
from ...gnn.layers.parameters import Linear
from ...gnn.models.stack import Stack
from ...gnn.weights import fixed
from ...graph.graph import Graph
from ...operators.matrix.sparse import SparseMatrix
from ...runtime.arrays import Array
from ...runtime.memory import require_memory
from ...training.pytorch import activation, equal_threads, shared_tensor

Step = Callable[[Any], Any]
EDGE_INDEX = "edge_index"  # PyG's message passing
_SPARSE_BELOW = 0.05  # the share of values that are not 0, under which PyTorch's sparse product usually wins


class Route(NamedTuple):
    """One of a framework's ways to the same result."""

    edges: str
    sparse_features: bool = False

    def __str__(self) -> str:
        return f"{self.edges}, sparse features" if self.sparse_features else self.edges


def csr_tensor(matrix: SparseMatrix, values: Any, dtype: Any = None) -> torch.Tensor:
    """By default with 32-bit indices where they fit, or MKL would convert them in every call."""
    dtype = dtype or (torch.int32 if max(len(values), *matrix.shape) < 2**31 else torch.int64)
    offsets, columns = (shared_tensor(part).to(dtype) for part in (matrix.offsets, matrix.columns))
    return torch.sparse_csr_tensor(offsets, columns, values, matrix.shape, check_invariants=False)


def assign(module: Any, linear: Linear) -> Any:
    """Give one of PyTorch's Linear modules our weight, and our bias or none."""
    module.weight, module.bias = parameter(linear.weight.T), parameter(linear.bias)
    return module


def parameter(values: Array | None) -> Any:
    return (
        None if values is None else torch.nn.Parameter(torch.from_numpy(np.array(values, order="C")), False)
    )


def linear_module(linear: Linear) -> Any:
    return assign(torch.nn.Linear(linear.inputs, linear.outputs), linear)


class _Activation(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.forward = activation(name)


def gin_mlp(layer: GinLayer) -> Any:
    """Its batch norms are already folded into its weights."""
    modules = [linear_module(layer.first)]
    for linear in layer.later:
        modules += [_Activation(layer.inner_activation), linear_module(linear)]
    return torch.nn.Sequential(*modules)


def pooling_of(model: Stack) -> Pooling:
    return model.layers[0].pooling


def _torch_device(name: str) -> torch.device:
    if name != "cpu" and not (torch.cuda.is_available() and getattr(torch.version, name)):
        raise DeviceError(f"this PyTorch ({torch.__version__}) finds no {name} device")
    return torch.device("cpu" if name == "cpu" else "cuda")  # its ROCm build also says "cuda"


class Network(ABC):
    """A model, a graph and features, converted once. Call it inside `running`; rows are in internal order."""

    name: ClassVar[str]
    version: ClassVar[str]

    def __init__(
        self, model: Stack, graph: Graph, features: Features, route: Route, device: str = "cpu"
    ) -> None:
        self.model, self.graph, self.route, self.device = model, graph, route, _torch_device(device)
        self._require_room()
        form, _, symmetric = self.pooling = pooling_of(model)
        if symmetric and form.weighted:
            degree_scale(graph, form, matrix_of(graph, form))  # refuses a negative degree
        x = features.matrix_for(graph, route.sparse_features, model.settings["normalize_features"])
        # Building a layer draws random weights, which must not disturb the caller's own draws.
        with self.running(), torch.random.fork_rng(devices=[]):
            rows = csr_tensor(x, shared_tensor(x.values)) if isinstance(x, SparseMatrix) else shared_tensor(x)
            self._x = rows.to(self.device)
            self.load_graph()
            self._layers = [self.converted(layer) for layer in model.layers]
            self._norms = {
                number: (self.tensor(fixed(norm.factor)), self.tensor(fixed(norm.shift)))
                for number, norm in enumerate(model.norms)
                if norm
            }
            self._head = self.ready(linear_module(model.last_linear)) if model.head else None
            self._synchronize()

    @classmethod
    @abstractmethod
    def edge_routes(cls, model: Stack, device: str) -> list[str]:
        """The forms in which the framework takes this model's graph, the usually fastest first."""

    @classmethod
    @abstractmethod
    def edge_bytes(cls, model: Stack, route: Route) -> int:
        """The most that is held for each edge at one time."""

    @abstractmethod
    def load_graph(self) -> None: ...

    @abstractmethod
    def converted(self, layer: Layer) -> Step:
        """The framework's own module with this layer's weights, bound to the graph."""

    @classmethod
    @abstractmethod
    def takes_sparse_features(cls, model: Stack, edges: str, device: str) -> bool: ...

    @classmethod
    def routes(cls, model: Stack, graph: Graph, features: Features, device: str = "cpu") -> list[Route]:
        """All of them, the usually fastest first."""
        dense = [Route(edges) for edges in cls.edge_routes(model, device)]
        able = [Route(edges, True) for edges, _ in dense if cls.takes_sparse_features(model, edges, device)]
        if not able or pooling_of(model).reduce == "max" or model.inputs <= model.layers[0].outputs:
            return dense
        x = features.matrix_for(graph, True, model.settings["normalize_features"])
        if not isinstance(x, SparseMatrix):
            return dense
        return able + dense if len(x.columns) < _SPARSE_BELOW * x.shape[0] * x.shape[1] else dense + able

    @classmethod
    def bytes_needed(cls, model: Stack, graph: Graph, route: Route) -> int:
        """About the peak, beyond the graph itself."""
        widths = [layer.product_width for layer in model.layers]
        first = model.layers[0]
        input_copies = (
            1 + (not first.weights_first) + isinstance(first, GinLayer)
        )  # as given, pooled, and added
        floats = 5 * max(widths) + (0 if route.sparse_features else input_copies * model.inputs)
        if len(model.head) > 1:
            floats += 2 * sum(widths)
        edges = graph.num_arcs + graph.num_vertices
        return 4 * floats * graph.num_vertices + edges * cls.edge_bytes(model, route)

    def _require_room(self) -> None:
        needed = self.bytes_needed(self.model, self.graph, self.route)
        what = f"{self.model.name} in {self.name} ({self.route})"
        if self.device.type == "cpu":
            require_memory(needed, what)
        elif needed > (room := torch.cuda.get_device_properties(self.device).total_memory):
            raise LimitError(f"{what} would need about {needed >> 30:,} GiB; the card has {room >> 30:,} GiB")

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with equal_threads(), torch.inference_mode(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            warnings.filterwarnings("ignore", "Sparse invariant checks")
            try:
                yield
            except torch.OutOfMemoryError:
                raise LimitError(f"{self.name} ran out of memory on the card") from None

    def marking_kernels(self) -> contextlib.AbstractContextManager[Any]:
        """Name, for the profiler, what it would otherwise see only as its parts."""
        return contextlib.nullcontext()

    def tensor(self, values: Any) -> torch.Tensor:
        return shared_tensor(values).to(self.device)

    def ready(self, module: Any) -> Any:
        return module.to(self.device).eval()

    def _synchronize(self) -> None:
        if self.device.type != "cpu":
            torch.cuda.synchronize(self.device)

    def __call__(self) -> torch.Tensor:
        x, read = self._x, []
        for number, layer in enumerate(self._layers):
            x = layer(x)
            if number in self._norms:
                factor, shift = self._norms[number]
                x = torch.addcmul(shift, x, factor)
            x = activation(self.model.activation_after(number))(x)
            if number in self.model.head:
                read.append(x)
        if self._head:
            x = self._head(torch.cat(read, 1))
        self._synchronize()
        return x

    def by_id(self, out: Any) -> Array:
        return self.graph.from_internal(out.cpu().numpy())
