"""The calls into METIS and KaMinPar. Each takes a symmetric graph with no loops or repeats.

Run as a script, it makes one call: the arrays come from stdin, and a number for each vertex goes to
stdout. It imports nothing of graphmill's, so that the script starts quickly.
"""

import ctypes
import json
import os
import signal
import sys
import tempfile
from typing import Any

import numpy as np

_FEW_VERTICES = 30  # for each part; the k-way scheme leaves such a graph unbalanced, or in one part
_PR_SET_PDEATHSIG = 1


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
    """It reads only files, so the graph goes through one with no name, in ParHIP's format."""
    import kaminpar

    lacking = 2 + (len(weights) == 0)  # a flag for the vertices' weights, and one for the edges'
    header = [lacking, len(offsets) - 1, len(neighbors)]
    with tempfile.TemporaryFile() as file:
        for array in (header, 8 * (len(header) + len(offsets) + offsets), neighbors, weights):
            np.asarray(array, np.int64).tofile(file)
        file.seek(0)
        graph = kaminpar.load_graph(f"/dev/fd/{file.fileno()}", kaminpar.GraphFileFormat.PARHIP)
    kaminpar.reseed(seed)
    return kaminpar.KaMinPar(1, kaminpar.default_context()).compute_partition(graph, parts, imbalance - 1)


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    parent, call, count, settings = json.loads(sys.argv[1])
    if sys.platform == "linux":  # no thread could watch the parent, since the libraries keep the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            return
    with os.fdopen(os.dup(1), "wb") as result:
        os.dup2(2, 1)  # the libraries print their complaints to stdout
        arrays = [np.load(sys.stdin.buffer) for _ in range(count)]
        result.write(np.asarray(globals()[call](*arrays, *settings), np.int64).tobytes())


if __name__ == "__main__":
    _main()
