"""A sampler's batches with their features and labels, made in the background."""

import dataclasses
import weakref
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Generic, Self, TypeVar

import numpy as np

from ..errors import InputError
from ..graph.batch import Batch
from ..graph.graph import Graph, require_graph
from ..graph.grouping import inverse_permutation
from ..graph.hetero import HeteroGraph
from ..graph.labels import names_its_rows
from ..graph.mapped import take_rows
from ..graph.typed_columns import TypedColumns
from ..graph.views import feature_column
from ..operators.matrix.operands import numbers
from ..preprocess.sample import sampler as new_sampler
from ..preprocess.sample import sampling_of
from ..preprocess.sample.common.base import Epoch, Sampler
from ..preprocess.sample.common.seeds import mask_positions, seed_positions, untensored
from ..runtime.arrays import Array
from ..runtime.checks import one_of, whole_number
from ..runtime.threads import MAX_THREADS
from .feature_rows import finite_rows, gathered
from .features import features_of
from .frames import in_order_of_ids
from .labels import LABELS
from .prefetch import Waiting, prefetched

Loaded = TypeVar("Loaded")


def chosen_sampler(graph: Graph, method: Any, seed: int | None, parameters: dict[str, Any]) -> Sampler[Any]:
    """Without a `method`, that of the graph's sample step, or else "sage"."""
    if isinstance(method, Sampler):
        if method.graph.topology is not graph.topology or parameters or seed is not None:
            raise InputError("a Sampler brings its own graph, seed and parameters; give its name instead")
        return method
    method = (sampling_of(graph) or "sage") if method is None else method
    return new_sampler(graph, method, seed=seed, **parameters)


def column_positions(columns: Mapping[str, Array], name: str, size: int) -> Array:
    """Those that a mask column marks."""
    return mask_positions(columns[one_of("vertex column", name, columns)], size, repr(name))


def _pool(graph: Graph, given: Any) -> Array | None:
    if isinstance(given, str):
        return column_positions(graph.vertex_columns, given, graph.num_vertices)
    return None if given is None else seed_positions(graph, given, "seed_ids")


def column_rows(graph: Graph, name: str, positions: Array) -> Array:
    """`graph.vertex_columns[name][positions]`, without joining the whole columns of a typed graph."""
    if not isinstance(graph, HeteroGraph):
        return take_rows(graph.vertex_columns[name], positions)
    whole, types = graph.held_vertex_columns, graph.type_of_vertex[positions]
    counts, tables = {}, {}
    for number, (kind, table) in enumerate(whole.tables.items()):
        rows = positions[types == number] - whole.starts[number]
        counts[kind], tables[kind] = len(rows), {name: take_rows(table[name], rows)} if name in table else {}
    return TypedColumns(counts, tables, whole.roles)[name][
        inverse_permutation(np.argsort(types, kind="stable"))
    ]


class Passes(Generic[Loaded]):
    """What loaders share: each iteration is the next epoch, made by `workers` threads."""

    def __init__(
        self,
        sampler: Sampler[Any],
        pool: Array | None,
        shuffle: bool,
        drop_last: bool,
        workers: int,
        ahead: int,
    ) -> None:
        self.sampler, self.epoch = sampler, 0
        self._pool, self._shuffle, self._drop_last = pool, bool(shuffle), bool(drop_last)
        self._workers, self._ahead, self._waiting = workers, ahead, Waiting()
        self._running: weakref.WeakSet[Generator[Any, None, None]] = weakref.WeakSet()
        self._length = self._count(self.numbered_epoch(0))

    def numbered_epoch(self, number: int) -> Epoch:
        return self.sampler.epoch_at(number, self._pool, shuffle=self._shuffle)

    def _next_epoch(self) -> Epoch:
        return self.numbered_epoch(self.epoch)

    def _count(self, epoch: Epoch) -> int:
        return len(epoch.order) // epoch.size if self._drop_last else len(epoch)

    def _load(self, batch: Batch) -> Loaded:
        raise NotImplementedError

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Loaded]:
        epoch = self._next_epoch()
        self.epoch += 1
        jobs = range(self._count(epoch))
        batches = prefetched(
            lambda at: self._load(epoch[at]), jobs, self._workers, self._ahead, self._waiting
        )
        self._running.add(batches)
        return batches

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_running": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _running=weakref.WeakSet())

    @property
    def wait_seconds(self) -> float:
        """How long all loops so far have waited for their batches."""
        return self._waiting.seconds

    def close(self) -> None:
        """End the passes under way. Only an iterator that is kept, and not finished, needs this."""
        for batches in list(self._running):
            batches.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} batches of {self.sampler.step}>"


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LoadedBatch(Batch):
    features: Any  # a row for each vertex
    labels: Array | None  # one for each seed


def _typed_features(graph: Graph, names: Sequence[str], positions: Array) -> Array:
    parts = [numbers(column_rows(graph, name, positions), f"the vertex column {name!r}") for name in names]
    return finite_rows(np.column_stack(parts), graph, positions)


def _feature_reader(graph: Graph, given: Any) -> Callable[[Array], Any] | None:
    if given is False or (given is None and (given := feature_column(graph)) is None):
        return None
    names = [given] if isinstance(given, str) else given
    is_named = isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names)
    if isinstance(graph, HeteroGraph) and is_named:
        names = [one_of("vertex column", name, graph.vertex_columns) for name in names]
        return partial(_typed_features, graph, names)
    features = features_of(graph, given)
    features._require_rows(graph)
    return partial(gathered, features, graph)


def _label_reader(graph: Graph, given: Any) -> Callable[[Array], Array] | None:
    if given is False or (given is None and LABELS not in graph.vertex_columns):
        return None
    if given is None or isinstance(given, str):
        return partial(column_rows, graph, one_of("vertex column", given or LABELS, graph.vertex_columns))
    labels = in_order_of_ids(graph, given) if names_its_rows(given) else graph.vertex_array(untensored(given))
    return partial(take_rows, labels)


class Loader(Passes[LoadedBatch]):
    """Loads a sampler's batches with their `features` and `labels`. Each loop over it is one epoch.

    The batches do not depend on `workers` or `prefetch`.

    Args:
        graph: The graph to sample.
        method: As for `sampler`, or a `Sampler`. By default it is the graph's sample step, or else `"sage"`.
        seed_ids: Ids, a boolean mask or the name of a mask column. By default they are all the vertices.
        features: As for calling a model. By default they are the column `x`, if it is there. False leaves
            them out.
        labels: A column's name or an array. By default they are the column `y`, if it is there. False leaves
            them out.
        shuffle: Take the seeds in another random order in each epoch.
        drop_last: Leave out a last batch that is not full.
        workers: The number of threads that make batches in the background.
        prefetch: How many batches they stay ahead at most. By default it is two for each worker.
        seed: The seed of the draws.
        **parameters: The method's options.

    Example:
        >>> graph = gm.grid(10).with_columns(vertex={"x": np.ones((100, 8)), "y": np.arange(100) % 2})
        >>> [len(batch.labels) for batch in gm.Loader(graph, "sage", batch_size=64)]
        [64, 36]
    """

    def __init__(
        self,
        graph: Graph,
        method: Any = None,
        *,
        seed_ids: Any = None,
        features: Any = None,
        labels: Any = None,
        shuffle: bool = True,
        drop_last: bool = False,
        workers: int = 1,
        prefetch: int | None = None,
        seed: int | None = None,
        **parameters: Any,
    ) -> None:
        require_graph(graph)
        workers = whole_number("workers", workers, 0, MAX_THREADS)
        ahead = 2 * workers if prefetch is None else whole_number("prefetch", prefetch, 1, 2**31)
        pool = _pool(graph, seed_ids)
        self._features, self._labels = _feature_reader(graph, features), _label_reader(graph, labels)
        super().__init__(
            chosen_sampler(graph, method, seed, parameters), pool, shuffle, drop_last, workers, ahead
        )

    def _load(self, batch: Batch) -> LoadedBatch:
        return LoadedBatch(
            **{field.name: getattr(batch, field.name) for field in dataclasses.fields(batch)},
            features=self._features and self._features(batch.positions),
            labels=self._labels and self._labels(batch.positions[: batch.num_seeds]),
        )
