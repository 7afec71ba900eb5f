"""What a traversal keeps in device memory. traversal_control.cuh has the same numbers, and explains them."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ...graph.topology import Topology
from ...runtime.gpu.device import Device, DeviceArray

VERTICES, ALL_ARCS, CAPACITY, SHIFT, DIRECTION, STRATEGY, LIMIT, ALONE_BELOW = range(8)
SEEDS_ALL, OUT_NUMBERED, WEIGHTED = range(8, 11)
MODE, COUNT, TILES, MERGES, ALONE, SIZE, ARCS, SIDE, STAMP, ROUNDS = range(11, 21)
EXPLORED, REACHED, TAKEN = range(21, 24)
BAD_REFILL, LOG, LOG_ROUNDS = 34, 35, 4096

START, SEED, PUSH, PULL, REFILL, SETTLE, PAUSED, NEEDS_INCOMING, DONE = range(9)  # modes
THREAD_MAPPED, BLOCK_MAPPED, MERGE_PATH = range(3)

LAST_STAMP = 2**31 - 2**20


@dataclass
class Workspace:
    control: DeviceArray
    queues: DeviceArray
    stamps: DeviceArray
    starts: DeviceArray
    stamp: int = 0  # no entry of `stamps` is greater


_idle: weakref.WeakKeyDictionary[Topology, dict[tuple[Device, int], Workspace]] = weakref.WeakKeyDictionary()


@contextmanager
def workspace(device: Device, topology: Topology, capacity: int) -> Iterator[Workspace]:
    """Kept with the graph, so that a call allocates and clears nothing; dropped if the call fails."""
    idle = _idle.setdefault(topology, {})
    work = idle.pop((device, capacity), None) or Workspace(
        control=device.empty(LOG + 3 * LOG_ROUNDS, np.int64),
        queues=device.empty(2 * capacity, np.int32),
        stamps=device.full(2 * capacity, 0, np.int32),
        starts=device.empty(2 * (topology.num_vertices + 1), np.int64),
    )
    yield work
    if work.stamp < LAST_STAMP // 16:
        idle[device, capacity] = work
