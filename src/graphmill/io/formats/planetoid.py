"""Planetoid's `ind.NAME.*` files: a citation graph with features, labels and the public split.

Yang, Cohen and Salakhutdinov, "Revisiting Semi-Supervised Learning with Graph Embeddings", ICML 2016.
`allx` and `ally` describe the first vertices, of which `x` and `y` are the training ones. Row i of `tx`
and `ty` describes the vertex on line i of `test.index`. Any other vertex has no features and no label.
"""

import re
from pathlib import Path

import numpy as np

from ...errors import LimitError, file_error
from ...graph.csr import make_csr, offsets_of
from ...graph.graph import Graph
from ...graph.ids import Ids
from ...graph.record import Record
from ...graph.topology import Topology
from ...runtime.arrays import Array, index_dtype
from ...runtime.memory import require_memory
from ..options import ReadOptions
from ..tables.blocks import TextFile
from .pickles import Matrix, load_arcs, load_matrix

PARTS = ("x", "y", "allx", "ally", "tx", "ty", "graph", "test.index")
_FILE_NAME = re.compile(rf"ind\.(.+)\.({'|'.join(map(re.escape, PARTS))})")
_VALIDATION_SIZE = 500
# How far the files may grow in memory. CiteSeer, the sparsest of the three, grows 50 times.
_GROWTH, _ALWAYS_ALLOWED = 1000, 1 << 26
_BYTES_PER_VERTEX = 64


def member_of(path: Path) -> Path | None:
    """A file of the one data set that `path`, a file or a folder, belongs to."""
    if path.is_dir():
        found = sorted(file for folder in (path, path / "raw") for file in folder.glob("ind.*.allx"))
        if len(found) > 1:
            raise file_error(path, f"this folder holds several data sets; name a file such as {found[0]}")
        return found[0] if found else None
    if not (match := _FILE_NAME.fullmatch(path.name)):
        return None
    with path.open("rb") as file:  # ind.NAME.graph may be a METIS file
        is_pickle = file.read(1) == b"\x80"
    return path if is_pickle or path.with_name(f"ind.{match[1]}.allx").exists() else None


def files_of(path: Path) -> dict[str, Path]:
    member = (member_of(path) or path) if path.is_dir() else path
    if not (match := _FILE_NAME.fullmatch(member.name)):
        raise file_error(path, "expected one of Planetoid's files, such as ind.cora.graph, or their folder")
    files = {part: member.with_name(f"ind.{match[1]}.{part}") for part in PARTS}
    if missing := [file.name for file in files.values() if not file.is_file()]:
        raise file_error(member.parent, f"this Planetoid data set lacks {', '.join(missing)}")
    return files


def _test_vertices(path: Path, first: int) -> Array:
    lines = [line for line in TextFile(path).lines() if line.text]
    for line in lines:
        if not re.fullmatch("[0-9]{1,18}", line.text) or int(line.text) < first:
            cause = f"expected a vertex from {first} on, past the rows of allx; not {line.text[:40]!r}"
            raise file_error(path, cause, line.number)
    vertices = np.array([int(line.text) for line in lines], np.int64)
    ascending = np.sort(vertices)
    if len(repeated := ascending[1:][ascending[1:] == ascending[:-1]]):
        raise file_error(path, f"vertex {repeated[0]} is listed more than once")
    return vertices


def _check_shapes(files: dict[str, Path], matrices: dict[str, Matrix], tests: int) -> None:
    known, features = matrices["allx"].shape
    classes, trained = matrices["ally"].shape[1], min(matrices["y"].shape[0], known)
    for prefix, rows in (("all", known), ("t", tests), ("", trained)):
        for part, width in ((f"{prefix}x", features), (f"{prefix}y", classes)):
            if (shape := matrices[part].shape) != (rows, width):
                raise file_error(files[part], f"its shape is {shape}, but the others call for {rows, width}")


def _require_room(files: dict[str, Path], size: int, width: int) -> None:
    needed = size * (4 * width + _BYTES_PER_VERTEX)
    what = f"{files['allx']}: {size:,} vertices with {width:,} features and classes"
    if needed > max(_ALWAYS_ALLOWED, _GROWTH * sum(file.stat().st_size for file in files.values())):
        raise LimitError(f"{what} are far more than files of this size can describe")
    require_memory(needed, what)


def _dense(known: Matrix, tested: Matrix, tests: Array, size: int) -> Array:
    out = np.zeros((size, known.shape[1]), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):  # a model refuses what is not finite
        known.add_to(out, np.arange(known.shape[0]))
        tested.add_to(out, tests)
    return out


def read(path: Path, _options: ReadOptions) -> Graph:
    files = files_of(path)
    matrices = {part: load_matrix(files[part]) for part in PARTS[:6]}
    known, trained = matrices["allx"].shape[0], matrices["y"].shape[0]
    tests = _test_vertices(files["test.index"], known)
    _check_shapes(files, matrices, len(tests))
    size = max(known, int(tests.max(initial=-1)) + 1)
    _require_room(files, size, matrices["allx"].shape[1] + matrices["ally"].shape[1])
    ends = load_arcs(files["graph"])
    for vertices in ends:
        if len(outside := vertices[(vertices < 0) | (vertices >= size)]):
            raise file_error(files["graph"], f"it has the vertex {outside[0]}, outside 0..{size - 1}")

    one_hot = _dense(matrices["ally"], matrices["ty"], tests, size)
    labels = np.full(size, -1, np.int64)
    if (labelled := one_hot.any(axis=1)).any():
        labels[labelled] = one_hot[labelled].argmax(axis=1)
    train, validation, test = np.zeros((3, size), np.bool_)
    train[:trained] = validation[trained : min(trained + _VALIDATION_SIZE, known)] = test[tests] = True
    features = _dense(matrices["allx"], matrices["tx"], tests, size)
    columns = {"x": features, "y": labels, "train_mask": train, "val_mask": validation, "test_mask": test}
    return _simple_graph(*ends, size, columns)


def _simple_graph(sources: Array, targets: Array, size: int, columns: dict[str, Array]) -> Graph:
    """Built with NumPy alone: these graphs are small, and loading a kernel would take longer."""
    proper = sources != targets
    pairs = np.sort(np.concatenate([(sources * size + targets)[proper], (targets * size + sources)[proper]]))
    rows, neighbors = np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], size)
    arcs = make_csr(offsets_of(np.bincount(rows, minlength=size)), neighbors.astype(index_dtype(size)))
    edges, entries = len(rows) // 2, int(proper.sum())
    record = Record(
        "simple", counts={"dropped_loops": len(proper) - entries, "merged_edges": entries - edges}
    )
    return Graph(Topology(arcs, False, edges), Ids.numbered(size, 0), None, columns, {}, (record,))
