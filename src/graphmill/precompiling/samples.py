"""Small inputs of each ordinary kind. A kernel depends on its arrays' types, and not on their contents."""

import gzip
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..runtime.arrays import Array

# Vertices and edges. Long tables are parsed and numbered by other kernels than short ones.
_SIZES = {"small": (200, 1500), "large": (40_000, 300_000)}


def _lines(pattern: str, *columns: Array) -> Iterable[str]:
    return map(pattern.format, *(column.tolist() for column in columns))


def _texts(vertices: int, edges: int) -> dict[str, list[str]]:
    """By the end of their names. The graph is skewed, connected and bipartite, to suit every algorithm."""
    random = np.random.default_rng(0)
    drawn = (vertices // 2 * random.random((2, edges)) ** 3).astype(np.int64) * 2 + [[0], [1]]
    path = np.arange(vertices - 1), np.arange(1, vertices)
    src, dst = np.divmod(np.unique(np.sort(np.hstack([drawn, path]), axis=0).T @ [vertices, 1]), vertices)
    order, weights = random.permutation(len(src)), random.integers(1, 100, len(src))
    ends = np.where(weights % 3, [src[order], dst[order]], [dst[order], src[order]])  # so it has cycles
    matrix = f"%%MatrixMarket matrix coordinate pattern symmetric\n{vertices} {vertices} {len(src)}"
    return {
        ".txt": ["# sorted, as SNAP's files are", *_lines("{}\t{}", *ends[:, np.lexsort(ends[::-1])])],
        "-ours.txt": [
            f"# Undirected graph\n# graphmill isolated: integers/{vertices}",
            *_lines("{} {}", *ends),
        ],
        "-gaps.txt.gz": [*_lines("{}0 {}0", *ends)],
        "-far.txt": [*_lines("{}000000007 {}000000007", *ends)],
        "-whole.txt": [*_lines("{} {} {}", *ends, weights)],
        "-real.csv": ["source,target,weight", *_lines("{},{},{}", *ends, weights / 8)],
        "-names.csv": ["source,target", *_lines("user{},user{}", *ends)],
        "-quoted.csv": [
            "source,target,weight",
            *_lines('"a longer name, {}","a longer name, {}",{}', *ends, weights / 8),
        ],
        ".mtx": [matrix, *_lines("{} {}", dst + 1, src + 1)],
    }


def write_samples(folder: Path) -> None:
    for size, (vertices, edges) in _SIZES.items():
        for ending, lines in _texts(vertices, edges).items():
            content = "\n".join([*lines, ""]).encode()
            packed = gzip.compress(content, 1) if ending.endswith(".gz") else content
            (folder / f"{size}{ending}").write_bytes(packed)
    # Mostly zeros, like the bags of words of Cora and its kind.
    random, vertices = np.random.default_rng(0), _SIZES["small"][0]
    np.save(folder / "words.npy", (random.random((vertices, 1400)) < 0.01).astype(np.float32))
    np.save(folder / "dense.npy", random.random((vertices, 128), np.float32))
    np.save(folder / "classes.npy", random.integers(0, 7, vertices))
