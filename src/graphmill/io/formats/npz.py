"""NumPy archives: a SciPy sparse matrix, or arrays of edges. Nothing in one is ever unpickled.

graphmill writes a CSR matrix that `scipy.sparse.load_npz` opens, with the further arrays `ids`,
`directed` and `weighted`.
"""

import io
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...graph.ids import Ids
from ...graph.matrices import expand_offsets, from_entries
from ...runtime.phases import notice
from .. import marks as marking
from ..compression import split_suffixes
from ..options import ReadOptions, WriteOptions
from ..output import Outputs
from .arrays import explained, open_npz


def _from_matrix(archive: Any, prefix: str) -> Graph:
    height, width = map(int, archive[f"{prefix}shape"])
    layout = archive["format"].astype(str).item() if "format" in archive else "csr"
    if layout == "coo":
        rows, columns = archive["coords"] if "coords" in archive else (archive["row"], archive["col"])
    elif layout in ("csr", "csc"):
        minor = archive[f"{prefix}indices"]
        major = expand_offsets(archive[f"{prefix}indptr"], len(minor))
        rows, columns = (major, minor) if layout == "csr" else (minor, major)
    else:
        raise InputError(f"it holds a {layout} matrix; save it as CSR, CSC or COO")
    values = archive[f"{prefix}data"]
    weights = values if archive.get("weighted", values.dtype != np.bool_) else None
    graph = from_entries(rows, columns, weights, (height, width), bool(archive.get("directed", True)))
    if "ids" not in archive:
        return graph
    ids = Ids.given(archive["ids"])
    if len(ids) != graph.num_vertices:
        raise InputError(f"it has {len(ids)} ids for {graph.num_vertices} vertices")
    return graph.with_parts(ids=ids)


def _from_arrays(path: Path, archive: Any) -> Graph:
    weight_key = next((key for key in ("weights", "weight", "edge_weight") if key in archive), "")
    weights, directed, ids = archive.get(weight_key), bool(archive.get("directed", True)), archive.get("ids")
    pairs: Any = archive["edge_index"] if "edge_index" in archive else (archive["src"], archive["dst"])
    if len(pairs) != 2:
        raise InputError(f"edge_index must have the shape (2, edges), not {pairs.shape}")
    size = None
    if "num_nodes" in archive or "x" in archive:
        size = int(archive["num_nodes"].item()) if "num_nodes" in archive else len(archive["x"])
    elif "edge_index" in archive:
        size = int(pairs.max(initial=-1)) + 1
    if ids is not None or size is None:
        graph = Graph.from_edges(pairs[0], pairs[1], weights, ids, directed)
    else:
        graph = Graph.from_coo(pairs[0], pairs[1], weights, num_vertices=size, directed=directed)
    known = {weight_key, "edge_index", "src", "dst", "ids", "directed", "num_nodes"}
    rest = {key: archive[key] for key in archive.files if key not in known and archive[key].ndim}
    has_one_for_each_edge = graph.num_edges == len(pairs[0])
    on_edges = {
        key: values
        for key, values in rest.items()
        if key not in ("x", "y") and has_one_for_each_edge and len(values) == graph.num_edges
    }
    on_vertices = {
        key: rest[key] for key in rest if key in ("x", "y") or len(rest[key]) == graph.num_vertices
    }
    for key in on_edges.keys() & on_vertices:
        del (on_vertices if "edge" in key else on_edges)[key]
    if unused := sorted(rest.keys() - on_edges - on_vertices.keys()):
        notice(f"{path}: the arrays {', '.join(unused)} are not read, as they fit neither vertices nor edges")
    return graph.with_columns(vertex=on_vertices, edge=on_edges)


def read(path: Path, _options: ReadOptions) -> Graph:
    with explained(path, ".npz"), open_npz(path) as archive:
        for prefix in ("", "adj_"):
            if f"{prefix}shape" in archive:
                return _from_matrix(archive, prefix)
        if "edge_index" in archive or "src" in archive:
            return _from_arrays(path, archive)
        if any(name.endswith("/data.pkl") for name in archive.files):
            raise InputError(
                "this is a PyTorch file, which is never unpickled; load it, and use Graph.from_pyg"
            )
        raise InputError(
            "expected an .npz with a SciPy matrix, `edge_index`, or `src` and `dst`; this archive has "
            f"{', '.join(archive.files[:5]) or 'nothing'}. Unpack a zip, and save a workbook as CSV"
        )


def losses(graph: Graph) -> list[str]:
    return (
        ["ids that end in NUL"]
        if graph.id_index.is_text and any(one.endswith("\0") for one in graph.ids)
        else []
    )


def write(graph: Graph, path: Path, outputs: Outputs, _options: WriteOptions, _marks: marking.Marks) -> None:
    offsets, neighbors, weights = graph.to_csr()
    with outputs.open(path) as stream:
        archive = io.BytesIO() if split_suffixes(path)[1] else stream  # writing a zip needs to seek
        np.savez(
            archive,
            format=b"csr",
            shape=(graph.num_vertices,) * 2,
            indptr=offsets,
            indices=neighbors,
            data=np.ones(len(neighbors), np.float32) if weights is None else weights,
            ids=graph.ids.astype(str) if graph.id_index.is_text else graph.ids,
            directed=graph.directed,
            weighted=weights is not None,
        )
        if archive is not stream:
            stream.write(archive.getbuffer())
