"""What all samplers share: the step that names one, its epochs, and the making of a batch."""

import dataclasses
import itertools
import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from ....errors import InputError
from ....graph.batch import Batch, Kind
from ....graph.graph import Graph
from ....graph.hetero import HeteroGraph
from ....runtime.arrays import Array, frozen
from ....runtime.checks import valid_seed, whole_number
from ....runtime.random import permutation, stream
from ...checks import check_flag, check_number
from ...step import Step
from .arcs import Arcs, arcs_of, types_of
from .drawing import Picks, choose, subkey
from .seeds import seed_positions, untensored

MOST = 2**31 - 1  # of any count among the parameters


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sampling(Step):
    """A step that changes no arcs. It attaches itself to the graph, and a model then works in batches."""

    family = "sample"
    lossless = False
    is_for_models = True
    renormalizes: ClassVar[bool] = False  # a batch is a graph of its own, with its own degrees
    keeps_embeddings: ClassVar[bool] = False  # from batch to batch
    is_one_hop: ClassVar[bool] = False  # which serves every layer

    batch_size: int = 512
    seed: int = 0

    def __post_init__(self) -> None:
        self._set("seed", valid_seed(self.seed))
        self._whole("batch_size", min(1, type(self).batch_size))  # 0 where that is the default

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _whole(self, name: str, low: int, high: int = MOST) -> None:
        self._set(name, whole_number(name, getattr(self, name), low, high))

    def _truth(self, name: str) -> None:
        self._set(name, check_flag(name, getattr(self, name)))

    def _fraction(self, name: str) -> None:
        self._set(name, check_number(name, getattr(self, name)))

    @abstractmethod
    def sampler(self, graph: Graph) -> "Sampler[Any]": ...

    def check(self, graph: Graph) -> None:
        """Refuse a graph that these settings do not fit."""

    def check_model(self, reduce: str, uses_weights: bool) -> None:
        """Refuse a model that it cannot serve. `reduce` is "attention", or else the model's aggregation."""

    def objection(self) -> str:
        return "mini-batches save memory, but repeat work that one pass over the graph does once"

    def for_layers(self, count: int) -> Self:
        """These settings for a model of `count` layers. Defaults stretch; other settings must fit."""
        return self

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        self.check(graph)
        return graph.with_attachments(sampling=self.settings), {}


S = TypeVar("S", bound=Sampling)


@dataclasses.dataclass(frozen=True, eq=False)
class Epoch(Sequence[Batch]):
    """One pass. `epoch[i]` is made when asked for, and is the same in any thread or process."""

    sampler: "Sampler[Any]"
    key: int
    pool: Array  # the positions of the vertices to compute
    order: Array  # what the batches take in turn, `size` at a time
    size: int

    def __len__(self) -> int:
        return -(-len(self.order) // self.size)

    def __getitem__(self, number: int) -> Batch:  # type: ignore[override]
        number = range(len(self))[operator.index(number)]
        share = self.order[number * self.size : (number + 1) * self.size].astype(np.int64)
        return self._make(share, subkey(self.key, number))

    def _make(self, share: Array, key: int) -> Batch:
        return dataclasses.replace(self.sampler.batch_around(self.pool[share], key), seed_indices=share)


def _first_id(graph: Graph) -> int | None:
    """0 or 1 if the ids count up from it, which spares two look-ups in a table as long as the graph."""
    plain = not isinstance(graph, HeteroGraph)
    return next((first for first in (0, 1) if plain and graph.id_index.is_numbered_from(first)), None)


class Sampler(ABC, Generic[S]):
    """Draws batches of one graph. Get one from `sampler`.

    It can be pickled, and used from several threads at once.

    Attributes:
        graph: The graph that it samples.
        step: The method and its settings.
        kind: `"node-wise"`, `"layer-wise"` or `"subgraph"`.
    """

    kind: ClassVar[Kind]
    _REBUILT: ClassVar[tuple[str, ...]] = ("arcs", "_runs", "_calls")

    def __init__(self, graph: Graph, step: S) -> None:
        step.check(graph)
        self.graph, self.step = graph, step
        self._calls_made, self._first_id = 0, _first_id(graph)
        self._prepare()

    def _prepare(self) -> None:
        """Index the graph now, so that workers share the index."""
        self.arcs: Arcs = arcs_of(self.graph)
        self._calls = itertools.count(self._calls_made)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._REBUILT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._prepare()

    def __repr__(self) -> str:
        return f"<Sampler: {self.step}>"

    @property
    def batch_size(self) -> int:
        """The number of seeds in a batch; for most subgraph methods, about the number of vertices."""
        return self.step.batch_size

    def sample(self, seed_ids: Any = None) -> Batch:
        """Draw one batch. Each call draws afresh, and a new sampler repeats the same calls.

        Args:
            seed_ids: The vertices to draw around, as ids or as a mask of booleans or of bytes that are 0 or
                1. On a typed graph they may be given by type, as in `{"user": mask}`. By default the method
                chooses.

        Returns:
            The batch, with the seeds first.

        Example:
            >>> gm.sampler(gm.grid(10), "sage").sample([7, 3]).ids[:2].tolist()
            [7, 3]
        """
        seeds = None if seed_ids is None else self._positions(seed_ids)
        call = next(self._calls)
        self._calls_made = call + 1
        key = stream(self.step.seed, f"call {call}")
        return self._anywhere(key) if seeds is None else self.batch_around(seeds, key)

    def epoch(
        self, number: int = 0, seed_ids: Any = None, *, shuffle: bool = True, cover: bool = False
    ) -> Epoch:
        """Plan one pass over some vertices.

        A subgraph method chooses its own vertices, and those among `seed_ids` are the batch's seeds. So a
        batch may have no seed, and an epoch may miss a vertex or repeat it. Epochs of `cluster` and
        `hgsampling` always cover.

        Args:
            number: Which epoch it is. Each has other draws.
            seed_ids: As for `sample`. By default they are all the vertices.
            shuffle: Take the vertices in a random order.
            cover: Grow each batch from its seeds, so that each vertex is a seed exactly once, as inference
                needs.

        Returns:
            A sequence of batches. Each is made when it is asked for, and depends only on the seed, the epoch
            and its index.

        Example:
            >>> [batch.num_seeds for batch in gm.sampler(gm.grid(10), "sage", batch_size=40).epoch()]
            [40, 40, 20]
        """
        pool = None if seed_ids is None else self._positions(seed_ids)
        return self.epoch_at(number, pool, shuffle=shuffle, cover=cover)

    def epoch_at(
        self, number: int, positions: Array | None, *, shuffle: bool = True, cover: bool = False
    ) -> Epoch:
        """Plan a pass as `epoch` does, over vertices that are given as positions in `graph.ids`."""
        key = stream(self.step.seed, f"epoch {whole_number('the epoch', number, 0)}")
        return self._epoch(key, self._pool(positions), shuffle, cover)

    def _positions(self, ids: Any) -> Array:
        ids, size = untensored(ids), self.graph.num_vertices
        is_plain = type(ids) is np.ndarray and ids.dtype.kind == "i" and ids.ndim == 1
        if self._first_id is not None and is_plain and len(ids) != size:  # or it might be a mask
            positions: Array = ids.astype(np.int64) - self._first_id
            if ((positions >= 0) & (positions < size)).all():
                return positions
        return seed_positions(self.graph, ids, "seed_ids")

    def _pool(self, positions: Array | None) -> Array:
        size = self.graph.num_vertices
        pool = np.arange(size) if positions is None else np.asarray(positions)
        if pool.ndim != 1 or (
            len(pool) and (pool.dtype.kind not in "iu" or pool.min() < 0 or pool.max() >= size)
        ):
            raise InputError(f"positions must be a list of whole numbers from 0 to {size - 1}")
        return frozen(pool.astype(np.int64))

    def _epoch(self, key: int, pool: Array, shuffle: bool, cover: bool) -> Epoch:
        order = permutation(len(pool), subkey(key, "order")) if shuffle else np.arange(len(pool))
        return Epoch(self, key, pool, order, self.batch_size)

    def _anywhere(self, key: int) -> Batch:
        seeds = choose(self.graph.num_vertices, self.batch_size, subkey(key, "seeds"))
        return dataclasses.replace(self.batch_around(seeds, key), seed_indices=seeds)

    @abstractmethod
    def batch_around(self, seeds: Array, key: int) -> Batch:
        """The batch for these positions: a function of nothing but its arguments."""

    def _batch(self, positions: Array, vertex_counts: list[int], hops: list[Picks], **rest: Any) -> Batch:
        """`hops` have rows for their sources and owners. `rest` adds fields, or replaces the usual ones."""
        columns = (
            column[0] if len(hops) == 1 else np.concatenate(column) for column in zip(*hops, strict=True)
        )
        sources, targets, edges, weights = columns
        positions, seeds = positions.copy(), vertex_counts[0]  # a view would keep its table alive
        fields: dict[str, Any] = {
            "kind": self.kind,
            "_ids": self.graph.id_index if self._first_id is None else positions + self._first_id,
            "positions": positions,
            "degrees": self.arcs.degrees(positions),
            "loops": self.arcs.loops_at(positions),
            "sources": sources,
            "targets": targets,
            "edges": edges,
            "weights": weights,
            "vertex_counts": tuple(vertex_counts),
            "edge_counts": tuple(len(hop.sources) for hop in hops),
            "loss_weights": np.full(seeds, 1 / max(seeds, 1), np.float32),
            "seed_indices": np.arange(seeds),
        } | rest
        if types := types_of(self.graph):
            fields["vertex_types"] = types[0][positions]
            fields["edge_types"] = None if fields["edges"] is None else types[1][edges]
        return Batch(**fields)
