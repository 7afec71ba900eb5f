"""A stand-in for PyG's NeighborLoader, with any of graphmill's samplers."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from ..errors import InputError
from ..gnn.loader import Passes, column_positions
from ..graph.batch import Batch
from ..graph.graph import Graph
from ..graph.hetero import HeteroGraph
from ..graph.pyg_attributes import as_array
from ..preprocess.sample import sampling_of
from ..preprocess.sample.common.base import Epoch, Sampling
from ..preprocess.sample.common.seeds import marked_or_named
from ..runtime.arrays import Array
from ..runtime.checks import one_of, valid_seed, whole_number
from ..runtime.extras import require
from ..runtime.phases import notice
from ..runtime.threads import MAX_THREADS
from ..workloads.steps import parse_step
from .pyg_loader_batches import to_data
from .pyg_loader_sources import AttributeSource, DataAttributes, GraphAttributes

# PyG's arguments that tune its worker processes or its index, and so mean nothing here.
_HARMLESS = (
    "is_sorted",
    "filter_per_worker",
    "persistent_workers",
    "multiprocessing_context",
    "timeout",
    "in_order",
    "pin_memory_device",
)
# Those that would change the batches, each with the only value that is supported.
_UNSUPPORTED = {
    **dict.fromkeys(
        ("input_time", "time_attr", "weight_attr", "transform_sampler_output", "neighbor_sampler")
    ),
    **dict.fromkeys(("sampler", "batch_sampler", "collate_fn", "worker_init_fn", "input_id", "custom_cls")),
    "subgraph_type": "directional",
    "temporal_strategy": "uniform",
    "disjoint": False,
    "directed": True,
}


def _own_parameters(given: dict[str, Any]) -> dict[str, Any]:
    for name, supported in _UNSUPPORTED.items():
        value = given.get(name, supported)
        if value is not supported and not (supported and getattr(value, "value", value) == supported):
            hint = "; `method` chooses among graphmill's samplers" if "sampler" in name else ""
            raise InputError(f"NeighborLoader supports only {name}={supported!r}{hint}")
    return {name: value for name, value in given.items() if name not in (*_HARMLESS, *_UNSUPPORTED)}


def _is_spelled(key: Any) -> bool:
    """As "source__name__target", or as (source, target)."""
    return "__" in key if isinstance(key, str) else isinstance(key, tuple) and len(key) == 2


def _fanouts(given: Any) -> Any:
    """PyG has several spellings of an edge type."""
    if not isinstance(given, Mapping):
        return as_array(given, "num_neighbors")
    spelled = require("torch_geometric.typing", "pyg").EdgeTypeStr
    return {
        spelled(key).to_tuple() if _is_spelled(key) else key: as_array(counts, "num_neighbors")
        for key, counts in given.items()
    }


def _sampling(method: Any, num_neighbors: Any, parameters: dict[str, Any]) -> Sampling:
    if isinstance(method, Sampling):
        method, parameters = method.name, method.parameters | parameters
    if not isinstance(method, str):
        raise InputError(f"method must name a sampler, such as 'sage'; not {method!r}")
    method = method if ":" in method.partition(",")[0] else f"sample:{method}"
    step = parse_step(method, parameters, 0)
    if not isinstance(step, Sampling):
        raise InputError(f"method must name a sampler, such as 'sage'; not {method!r}")
    if num_neighbors is None:
        return step
    if "fanouts" in step.parameters:
        return dataclasses.replace(step, fanouts=_fanouts(num_neighbors))  # type: ignore[call-arg]
    counts = next(iter(num_neighbors.values()), ()) if isinstance(num_neighbors, Mapping) else num_neighbors
    if not hasattr(counts, "__len__") or isinstance(counts, str) or not len(counts):
        raise InputError(f"num_neighbors must be a list with an entry for each hop, not {num_neighbors!r}")
    if step.method == "sse" and len(counts) > 1:
        raise InputError(f"sse draws one hop, whatever the model's depth; num_neighbors has {len(counts)}")
    return step.for_layers(len(counts))


def _typed_input(graph: HeteroGraph, given: Any) -> tuple[str, Any]:
    types = graph.vertex_types
    names_type = isinstance(given, list | tuple) and len(given) == 2 and isinstance(given[0], str)
    if len(types) == 1 and not (isinstance(given, str) and given in types):
        is_pair = names_type and (given[0] in types or not isinstance(given[1], str))
        given = given if is_pair else (types[0], given)
    given = (given, None) if isinstance(given, str) else given
    if not (isinstance(given, list | tuple) and len(given) == 2 and isinstance(given[0], str)):
        raise InputError(
            "on a typed graph, input_nodes must be a vertex type or (type, vertices); the types are "
            + ", ".join(graph.vertex_types)
        )
    return one_of("vertex type", given[0], graph.vertex_types), given[1]


def _inputs(graph: Graph, given: Any) -> tuple[str | None, Array, Array | None]:
    """The seeds' type, their positions, and their `input_id` if that is not their own index."""
    kind, first, ids = None, 0, graph.id_index
    if isinstance(graph, HeteroGraph):
        kind, given = _typed_input(graph, given)
        first, ids = graph.span(kind).start, graph.id_index.by_type[kind]
    if given is None:
        return kind, np.arange(first, first + len(ids)), None
    if isinstance(given, str):
        columns = graph.columns_of(kind) if kind and isinstance(graph, HeteroGraph) else graph.vertex_columns
        rows, is_mask = column_positions(columns, given, len(ids)), True
    else:
        rows, is_mask = marked_or_named(ids, as_array(given, "input_nodes"), "input_nodes")
    return kind, rows + first, rows if is_mask else None


class NeighborLoader(Passes[Any]):
    """A stand-in for PyG's NeighborLoader, with any of graphmill's samplers.

    It needs PyG, but neither `pyg-lib` nor `torch-sparse`. A batch has PyG's attributes, and also the
    weights that make its sums unbiased: `edge_norm` for each message, `node_norm` for each vertex's loss,
    and the in-degrees to normalise by as `node_degree`.

    PyG's arguments that tune its worker processes, such as `persistent_workers`, are ignored. Those that
    would change the batches, such as `disjoint` and `time_attr`, are refused.

    Args:
        data: A `Data`, a `HeteroData` or a graphmill graph. Its edges are read once, now.
        num_neighbors: The fan-out of each hop, or a dict of them by edge type. A sampler with no
            fan-outs takes only the number of hops from it.
        input_nodes: The seeds, as in PyG; by default, all vertices. On a graphmill graph they are ids,
            a mask, or a mask column's name. With several vertex types, give `(type, seeds)`.
        batch_size: The seeds in a batch. The default is 1, as in PyG, or with a `method` its own.
        shuffle: Shuffle the seeds in each epoch.
        drop_last: Leave out a short last batch.
        replace: Draw neighbours with replacement.
        transform: A function of each batch. It runs on the loop's own thread.
        num_workers: The number of background threads. The batches do not depend on it.
        prefetch_factor: How many batches each worker may make ahead. The default is 2.
        pin_memory: Put batches in pinned memory, if there is a CUDA device.
        generator: The `torch.Generator` that each loop draws from; by default, PyTorch's own.
        method: Any sampler, as a name or a step. By default it is the graph's `sample` step, or `"sage"`.
        seed: In place of a generator: the batches then depend only on this seed and on `epoch`.
        **parameters: The sampler's own parameters.

    Example:
        >>> loader = gm.NeighborLoader(gm.grid(4), [2, 2], batch_size=8, seed=0)
        >>> [batch.batch_size for batch in loader]
        [8, 8]
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any = None,
        input_nodes: Any = None,
        *,
        batch_size: int | None = None,
        shuffle: bool | None = False,
        drop_last: bool = False,
        replace: bool = False,
        transform: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        prefetch_factor: int | None = None,
        pin_memory: bool = False,
        generator: Any = None,
        method: Any = None,
        seed: int | None = None,
        **parameters: Any,
    ) -> None:
        torch, _ = require("torch", "pyg"), require("torch_geometric", "pyg")
        workers = whole_number("num_workers", num_workers, 0, MAX_THREADS)
        each = 2 if prefetch_factor is None else whole_number("prefetch_factor", prefetch_factor, 1, 2**20)
        parameters = _own_parameters(parameters) | ({"replace": replace} if replace else {})
        if num_neighbors is not None and "fanouts" in parameters:
            raise InputError("give either num_neighbors or fanouts; they are the same setting")
        if not (transform is None or callable(transform)):
            raise InputError(f"transform must be a function of a batch, not {transform!r}")
        if not (generator is None or isinstance(generator, torch.Generator)):
            raise InputError(f"generator must be a torch.Generator, not {generator!r}; or give a seed")
        method = method or (sampling_of(data) if isinstance(data, Graph) else None)
        if batch_size is not None or method is None:
            parameters["batch_size"] = 1 if batch_size is None else batch_size  # PyG's default
        if seed is not None:
            parameters["seed"] = valid_seed(seed)
        step = _sampling(method or "sage", num_neighbors, parameters)
        is_seeded = (
            seed is not None or isinstance(method, Sampling) or "seed=" in str(method).replace(" ", "")
        )
        if is_seeded and generator is not None:
            raise InputError("give either a generator or a seed, which a step has too; not both")
        self._follows_torch, self._generator = not is_seeded, generator
        self._source: AttributeSource = (
            GraphAttributes(data) if isinstance(data, Graph) else DataAttributes(data, step)
        )
        self._input_type, pool, self._input_ids = _inputs(self._source.graph, input_nodes)
        self.data, self.transform, self.num_workers = data, transform, workers
        self._pins = bool(pin_memory) and torch.cuda.is_available()
        super().__init__(
            step.sampler(self._source.graph), pool, bool(shuffle), drop_last, workers, each * workers
        )
        self.batch_size, self.dataset = self.sampler.batch_size, range(len(pool))

    @contextmanager
    def enable_cpu_affinity(self, loader_cores: Any = None) -> Iterator[None]:
        """Lets a loop written for PyG run unchanged. It pins nothing."""
        notice("enable_cpu_affinity is ignored: the workers are threads, which the system places")
        yield

    def _next_epoch(self) -> Epoch:
        if not self._follows_torch:
            return super()._next_epoch()
        generator, torch = self._generator, require("torch", "pyg")
        device = getattr(generator, "device", "cpu")
        return self.numbered_epoch(int(torch.randint(2**62, (), generator=generator, device=device)))

    def _load(self, batch: Batch) -> Any:
        if not batch.num_seeds:  # a subgraph that holds none of the input nodes has no loss
            return None
        indices = batch.seed_indices
        input_ids = indices if self._input_ids is None else self._input_ids[indices]
        data = to_data(self._source, batch, self._input_type, input_ids)
        return data.pin_memory() if self._pins else data

    def __iter__(self) -> Iterator[Any]:
        return self._transformed(super().__iter__())

    def _transformed(self, batches: Any) -> Iterator[Any]:
        """On the caller's thread, since a transform may draw from PyTorch's generator."""
        with closing(batches):
            for data in batches:
                if data is not None:
                    yield self.transform(data) if self.transform else data
