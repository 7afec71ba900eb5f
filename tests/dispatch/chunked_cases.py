"""Chunked graphs of our own, written without graphmill, and a plain reading of any chunked folder."""

import ast
import json
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


@dataclass
class Case:
    """What a chunked folder holds. Edge types are `src:relation:dst`; features are keyed `type/name`."""

    counts: dict
    edges: dict  # arrays of shape (rows, 2)
    features: dict = field(default_factory=dict)

    def rows(self, kind):
        return self.counts[kind] if kind in self.counts else len(self.edges[kind])


def random_case(seed, size=30):
    """Types out of alphabetical order, a loop, a repeated edge, an isolated vertex and an empty edge type."""
    rng = np.random.default_rng(seed)
    counts = {"user": size, "item": size // 2 + 1, "shop": 3}

    def pairs(source, target, rows):
        return np.stack([rng.integers(0, counts[end] - 1, rows) for end in (source, target)], axis=1)

    edges = {
        "user:buys:item": pairs("user", "item", 4 * size),
        "item:sold by:shop": pairs("item", "shop", size),
        "shop:näher:shop": pairs("shop", "shop", 0),
        "user:follows:user": np.concatenate([pairs("user", "user", 2 * size), [[1, 1], [2, 0], [2, 0]]]),
    }
    case = Case(counts, edges)
    for key, dtype, shape in [
        ("user/x", np.float32, (4,)),
        ("user/label", np.int64, ()),
        ("user/age", np.int16, (1,)),
        ("item/half", np.float16, (3,)),
        ("item/cube", np.float64, (2, 3)),
        ("user:buys:item/weight", np.float32, ()),
        ("user:buys:item/seen", np.bool_, ()),
        ("shop:näher:shop/metres", np.int32, (2,)),
        ("user:follows:user/since", np.uint8, (2,)),
    ]:
        values = rng.integers(0, 2 if dtype == np.bool_ else 100, (case.rows(key.split("/")[0]), *shape))
        case.features[key] = values.astype(dtype)
    return case


def _write_chunk(path, array, style, row_group):
    if style == "csv":
        return np.savetxt(path, array, "%d")
    if style == "numpy":
        with path.open("wb") as file:
            return np.save(file, array)
    flat = array.reshape(len(array), int(np.prod(array.shape[1:])))
    if style == "list" and len(array):
        offsets = np.arange(len(flat) + 1, dtype=np.int32) * flat.shape[1]
        table = pa.table({"values": pa.ListArray.from_arrays(offsets, flat.ravel())})
    else:  # the names are in the wrong order on purpose
        table = pa.table({f"c{9 - at}": np.ascontiguousarray(column) for at, column in enumerate(flat.T)})
    if array.ndim != 2:
        table = table.replace_schema_metadata({"shape": str(array.shape)})
    return pq.write_table(table, path, row_group_size=row_group)


def write_case(folder, case, seed=0, row_group=7):
    """Each array is cut at its own random places, and stored in a random style."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True)

    def entry(array, styles):
        style, files = str(rng.choice(styles)), []
        for chunk in np.split(array, np.sort(rng.integers(0, len(array) + 1, rng.integers(0, 3)))):
            files.append(f"{len(list(folder.iterdir()))}.{style}")
            _write_chunk(folder / files[-1], chunk, style, row_group)
        return {"format": {"name": "parquet" if style == "list" else style}, "data": files}

    metadata = {
        "graph_name": "case",
        "node_type": list(case.counts),
        "num_nodes_per_type": list(case.counts.values()),
        "edge_type": list(case.edges),
        "num_edges_per_type": [len(pairs) for pairs in case.edges.values()],
        "edges": {name: entry(pairs, ["csv", "parquet", "numpy"]) for name, pairs in case.edges.items()},
        "node_data": {},
        "edge_data": {},
    }
    for key, values in case.features.items():
        kind, name = key.split("/")
        section = metadata["node_data" if kind in case.counts else "edge_data"]
        section.setdefault(kind, {})[name] = entry(values, ["numpy", "parquet", "list"])
    (folder / "metadata.json").write_text(json.dumps(metadata))
    return folder


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def _read_chunk(path, style):
    if style == "csv":
        return np.loadtxt(path, np.int64, ndmin=2)
    if style == "numpy":
        return np.load(path)
    table = pq.read_table(path)
    kind = table.schema.types[0]
    if pa.types.is_nested(kind):
        array = np.array(table[0].to_pylist(), kind.value_type.to_pandas_dtype())
    else:
        array = np.stack([column.fill_null(-1).to_numpy() for column in table.columns], axis=1)
    shape = (table.schema.metadata or {}).get(b"shape")
    return array.reshape(ast.literal_eval(shape.decode())) if shape else array


def load_case(path):
    """By the format's rules, from a metadata file."""
    metadata = json.loads(path.read_text())

    def array(entry):
        chunks = [_read_chunk(path.parent / file, entry["format"]["name"]) for file in entry["data"]]
        return np.concatenate([chunk for chunk in chunks if len(chunk)])

    return Case(
        dict(zip(metadata["node_type"], metadata["num_nodes_per_type"], strict=True)),
        {name: array(metadata["edges"][name]) for name in metadata["edge_type"]},
        {
            f"{kind}/{name}": array(entry)
            for kind, entries in (metadata["node_data"] | metadata["edge_data"]).items()
            for name, entry in entries.items()
        },
    )


def assert_holds(graph, case):
    """That a HeteroGraph with numbered vertices has this content."""
    assert graph.vertex_types == tuple(case.counts)
    assert [":".join(relation) for relation in graph.edge_types] == list(case.edges)
    for name, count in case.counts.items():
        assert graph.ids_of(name).tolist() == list(range(count))
    for name, pairs in case.edges.items():
        assert np.stack(graph.edges_of(name), axis=1).tolist() == pairs.tolist()
    found = {
        f"{kind}/{name}": values
        for kind in (*case.counts, *case.edges)
        for name, values in graph.columns_of(kind).items()
    }
    assert found.keys() == case.features.keys()
    for key, values in case.features.items():
        assert found[key].shape in (values.shape, values.shape[:1] * (values.shape[1:] == (1,))), key
        assert found[key].dtype == values.dtype or np.bool_ in (found[key].dtype, values.dtype), key
        assert np.array_equal(found[key].ravel(), values.ravel()), key
