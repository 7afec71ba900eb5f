"""Locality-sensitive hashing of rows.

Result: vertices by the signature of their set of neighbours, so that those which read the same vertices tend
to be adjacent. Method: bit j of a signature is the sign of the sum of a Gaussian r_j(u) over the neighbours
u. With `minhash`, it is instead the neighbours' least value under each of two hashes.
O(m * bits + n log n).

Paper: Chen et al., "Rubik: A Hierarchical Architecture for Efficient Graph Neural Network Training", IEEE
TCAD 2022. The number of bits and the MinHash option are not from it.
"""

import functools
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ...graph.csr import Csr
from ...graph.topology import Topology
from ...runtime.arrays import Array
from ...runtime.checks import one_of, valid_seed, whole_number
from ...runtime.intrinsics import prefetch, stack_array
from ...runtime.parallel import parallel
from ...runtime.random import random_bits, stream
from ..checks import check_flag, make_plain
from ..traits import Cost, Role
from .common.base import Reordering
from .common.neighbors import neighbor_sets

_BITS_PER_PASS = 16
_QUANTILES = 1 << 12
_MINHASH_BITS = 31
_ROWS_PER_CHUNK, _AHEAD = 1 << 10, 16


@functools.cache
def _gaussian_quantiles() -> Array:
    """Whole numbers, so that a sum does not depend on the order of a row."""
    quantile = NormalDist(sigma=32).inv_cdf
    return np.array([round(quantile((step + 0.5) / _QUANTILES)) for step in range(_QUANTILES)], np.int8)


@parallel
def _draw(start: int, stop: int, key: int, quantiles: Array, draws: Array) -> None:
    for index in range(start, stop):
        draws[index] = quantiles[random_bits(key, index) & (_QUANTILES - 1)]


@parallel
def _project(start: int, stop: int, csr: Csr, draws: Array, bits: int, signatures: Array) -> None:
    sums = stack_array(_BITS_PER_PASS, np.int64)
    for row in range(start, stop):
        for bit in range(_BITS_PER_PASS):
            sums[bit] = 0
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            if arc + _AHEAD < len(csr.neighbors):
                prefetch(draws, _BITS_PER_PASS * csr.neighbors[arc + _AHEAD])
            first = _BITS_PER_PASS * csr.neighbors[arc]
            for bit in range(_BITS_PER_PASS):
                sums[bit] += draws[first + bit]
        for bit in range(bits):
            signatures[row] = signatures[row] << 1 | (sums[bit] > 0)


@parallel
def _minhash(start: int, stop: int, csr: Csr, key: int, signatures: Array) -> None:
    mask = (1 << _MINHASH_BITS) - 1
    for row in range(start, stop):
        major = minor = mask
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            hashed = random_bits(key, csr.neighbors[arc])
            major, minor = min(major, hashed >> _MINHASH_BITS & mask), min(minor, hashed & mask)
        signatures[row] = major << _MINHASH_BITS | minor


@dataclass(frozen=True, kw_only=True)
class LocalitySensitiveHashing(Reordering):
    """Vertices with like neighbours side by side, by hashing.

    `bits` is the number of random projections, up to 63; it is unused with `minhash`. With `by=in` it hashes
    the in-neighbours, which a pull reads, and with `by=out` the out-neighbours. Equal sets of neighbours have
    equal signatures.
    """

    method = "lsh"
    role = Role.OTHER_ORDER
    cost = Cost(vertex=55, arc=6)
    bits: int = 16
    minhash: bool = False
    by: str = "in"
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "bits", whole_number("bits", self.bits, 1, 63))
        object.__setattr__(self, "seed", valid_seed(self.seed))
        one_of("value of by", self.by, ("in", "out"))
        check_flag("minhash", self.minhash)
        make_plain(self)

    def _signatures(self, topology: Topology) -> Array:
        size, rows = topology.num_vertices, topology.incoming if self.by == "in" else topology.outgoing
        signatures = np.zeros(size, np.int64)
        if self.minhash:
            _minhash(size, rows, stream(self.seed, "minhash"), signatures, grain=_ROWS_PER_CHUNK)
            return signatures
        rows, draws = neighbor_sets(rows, loops=True), np.empty(size * _BITS_PER_PASS, np.int8)
        for done in range(0, self.bits, _BITS_PER_PASS):
            _draw(len(draws), stream(self.seed, f"projection {done}"), _gaussian_quantiles(), draws)
            bits = min(_BITS_PER_PASS, self.bits - done)
            _project(size, rows, draws, bits, signatures, grain=_ROWS_PER_CHUNK)
        return signatures

    def order(self, topology: Topology) -> Array:
        signatures = self._signatures(topology)
        narrowest = np.min_scalar_type(signatures.max(initial=0))  # NumPy sorts 16 bits in linear time
        return np.argsort(signatures.astype(narrowest), kind="stable")
