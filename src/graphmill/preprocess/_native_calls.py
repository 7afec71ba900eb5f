"""The calls into METIS and KaMinPar. Each takes a symmetric graph with no loops or repeats.

Run as a script, it makes one call: the arrays come from a folder, and a number for each vertex goes to
stdout. It imports nothing of graphmill's, so that the script starts quickly.
"""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

import numpy as np

_FEW_VERTICES = 30  # for each part; the k-way scheme leaves such a graph unbalanced, or in one part


def _adjacency(offsets: Any, neighbors: Any) -> Any:
    import pymetis

    index = pymetis.zero_copy_dtype()
    return pymetis.CSRAdjacency(offsets.astype(index), neighbors.astype(index))


def dissect(offsets: Any, neighbors: Any, seed: int) -> Any:
    """New to old."""
    import pymetis

    return pymetis.nested_dissection(_adjacency(offsets, neighbors), options=pymetis.Options(seed=seed))[0]


def split_by_metis(
    offsets: Any, neighbors: Any, weights: Any, parts: int, imbalance: float, seed: int
) -> Any:
    import pymetis

    return pymetis.part_graph(
        parts,
        _adjacency(offsets, neighbors),
        eweights=weights.astype(pymetis.zero_copy_dtype()) if len(weights) else None,
        recursive=len(offsets) <= _FEW_VERTICES * parts,
        options=pymetis.Options(seed=seed, ufactor=min(max(round(1000 * (imbalance - 1)), 1), 10**6)),
    )[1]


def split_by_kaminpar(
    offsets: Any, neighbors: Any, weights: Any, parts: int, imbalance: float, seed: int
) -> Any:
    """It reads only files, so the graph is written in ParHIP's format, beside the arrays."""
    import kaminpar

    path = Path(offsets.filename).with_name("graph.parhip")
    header = [
        2 + (len(weights) == 0),
        len(offsets) - 1,
        len(neighbors),
    ]  # the flags say which weights it lacks
    with path.open("wb") as file:
        for array in (header, 8 * (len(header) + len(offsets) + offsets), neighbors, weights):
            np.asarray(array, np.int64).tofile(file)
    kaminpar.reseed(seed)
    graph = kaminpar.load_graph(str(path), kaminpar.GraphFileFormat.PARHIP)
    return kaminpar.KaMinPar(1, kaminpar.default_context()).compute_partition(graph, parts, imbalance - 1)


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    call, settings, *files = sys.argv[1:]
    with os.fdopen(os.dup(1), "wb") as result:
        os.dup2(2, 1)  # the libraries print their complaints to stdout
        arrays = [np.load(file, mmap_mode="r") for file in files]
        result.write(np.asarray(globals()[call](*arrays, *json.loads(settings)), np.int64).tobytes())


if __name__ == "__main__":
    _main()
