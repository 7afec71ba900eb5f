"""Small valid inputs. A sample maps file names to bytes, and its first name is the one to open.

Each function runs in an empty current folder, and gives the same bytes every time.
"""

import bz2
import collections
import gzip
import io
import json
import lzma
import pickle
import tarfile
from pathlib import Path

import numpy as np
from scipy import sparse

import graphmill as gm
from graphmill.graph.pyg_graphs import _NOTE as PYG_NOTE

from .containers import npy, parquet, zipped

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures"
SOURCES, TARGETS = [0, 0, 1, 2, 3, 4, 5], [1, 2, 2, 3, 4, 5, 3]
FEATURES = np.arange(24, dtype=np.float32).reshape(6, 4) % 5
_PANDAS = '{"index_columns": ["i"]}'
_SNAP = b"# Undirected graph\n# FromNodeId\tToNodeId\n1\t2\n2\t30\n30\t1\n4\t4\n"
_CSV = b'src,dst,weight,note\nann,"b,ob",1.5,"say ""hi"""\n"b,ob",eve,2e3,\neve,ann,0,7\n'


def graph(**options):
    return gm.Graph.from_edges(SOURCES, TARGETS, weights=range(1, 8), **options)


def annotated_graph():
    return graph(vertex_columns={"x": FEATURES, "ids": np.arange(6)}, edge_columns={"x": np.arange(7)})


def single(suffix, *contents):
    return [{f"input{suffix}": one if isinstance(one, bytes) else one.encode()} for one in contents]


def files_in(folder):
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def _written(graph, suffix):
    gm.write(graph.with_parts(history=()), f"written{suffix}")  # a history holds times
    return {f"input{suffix}": Path(f"written{suffix}").read_bytes()}


def _npz(**arrays):
    return zipped({f"{name}.npy": npy(array) for name, array in arrays.items()})


def _sparse_npz(matrix):
    stream = io.BytesIO()
    sparse.save_npz(stream, matrix)
    return _npz(**np.load(io.BytesIO(stream.getvalue())))


def edge_lists():
    return [
        *single(".txt", _SNAP, "% bip weighted\n% 3 2 2\n1 1 5 100\n1 2 .5 101\n2 2 1 102\n"),
        *single(".csv", _CSV, "A title\r\nfrom;to\r\n1;2\r\n2;3\r\n".encode("utf-16")),
    ]


def unusual_edge_lists():
    decimals = ("0.1", "-2.5e-3", "9007199254740992.5", "1.7976931348623157e308", "0.30000000000000004", "7")
    weighted = "".join(f"{row} {10**row} {text}\n" for row, text in enumerate(decimals))
    tabbed = 'sep=\t\rfrom\tto\r"a b"\t#c\r# note\r"d\re"\tf\r\rf\t18446744073709551615\r'
    return [
        *single(".txt", weighted, "1 2\n2 3\n3 4\n4 5\n5 2147483648\n6 9223372036854775807\n7 1", tabbed),
        {"commas.csv": "Liste\nvon;nach;weight\nä;b;1,5\nb;c;2\nc;ä;1,25e3\nd;b;0,5\n".encode("cp1252")},
        {"integers.csv": b"1.0,007\n2e+00,-3\n+4,5\n6,7\n8,9\n"},
        {"words.txt": b'from|to\n#a|007\n7|"x|y"\n%b|#a\n1|2\n'},
    ]


def integer_text():
    pairs = b"0 1\n1 5\n\n5 0\n20 300\n", b'"0","1"\r\n1, -5\r\n5,0,\r\n', b"1\t2\n3\t4\n5\t6"
    return [*({"2.csv": text} for text in pairs), {"1.txt": b"0\n1\n1\n0\n12\n"}]


def csv_tables():
    quoted = b'id,note,n\n1,"a\nb,c\n",2\n"x ""y""",5" disk,3\n\n3,,4\n"4","\n5,z,6\n""",7\n8,last,9'
    plain = b"n,note,id\r\n1,a,10\r\n2,b,20\r\n3,c,30\r\n4,d,40\r\n5,e,50\r\n"
    return [
        *single(
            ".csv", quoted, plain, plain.decode().encode("utf-16"), b"id,note\r1,a\r2\r,\rID,Note\r3,c\r"
        ),
        {"titled.csv": '\ufeffA "title\n\nid;note\n1;NA\n"é;\r\n";b\n;;\n\ufeff3;c\n4;"d"\n\x1a'.encode()},
        {"bare.tsv": '1\t"a\n2\té\n3\t\n4\tb"c\n'.encode("cp1252")},
    ]


def compressed():
    import pyarrow as pa

    zstd = pa.compress(_SNAP, "zstd", asbytes=True)
    return single(".txt", gzip.compress(_CSV, mtime=0), bz2.compress(_SNAP), lzma.compress(_SNAP), zstd)


def matrix_market():
    bodies = [
        "coordinate real general\n% note\n3 4 3\n1 2 1.5\n2 4 -2\n3 3 0\n",
        "coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n",
        "coordinate complex hermitian\n2 2 2\n1 1 1 0\n2 1 1 2\n",
        "coordinate real symmetric\n9 9 3\n2 1 1e-7\n5 5 0.30000000000000004\n9 2 123456789.123456789\n",
        "array integer skew-symmetric\n3 3\n1\n2\n3\n",
    ]
    return single(".mtx", *(f"%%MatrixMarket matrix {body}" for body in bodies))


def metis():
    weighted = "3 2 111 2\n1 1 2 2 5\n1 3 4 1 5 3 6\n2 5 6 2 6\n"
    return single(".graph", "% note\n4 2\n2\n1 3\n2\n\n", weighted, "4 3\r\n3 4\r\n\r\n% note\r\n1 3\r\n1")


def dimacs():
    weighted = "c note\np sp 3 3\na 1 2 4\na 2 3 1\na 3 1 9\n"
    return single(".gr", weighted, "p edge 3 2\ne 1 2\ne 2 3\n", "p tw 12 3\n1 2\nc note\n12 3\n4 4\n")


def adjacency():
    return single(".adjlist", "# note\n1 2 3\n2 3\n4\n", "a b c\nb a\n", '"a b" c\r\nc "d\ne" "f""g"\r\n')


def graphalytics():
    properties = b"graph.g.directed = false\n"
    weighted = {"g.e": b"1 5 0.5\n5 9 2\n", "g.v": b"1\n5\n9\n12\n", "g.properties": properties}
    return [weighted, {"g.e": b'# note\na "b c"\n7 a\n7 7\na 7\n', "g.v": b'a\n"b c"\n# note\n7\n'}]


def linqs():
    tabbed = {"g.content": b"7\t0\t1\tAI\n9\t1\t0\tDB\n4\t1\t1\tAI\n", "g.cites": b"7\t9\n4\t7\n8\t4\n"}
    content = b'a,0.5,AI\n9,1e3,"D,B"\nc,0,AI\nd,2,\ne,1,ML\n'
    return [tabbed, {"g.content": content, "g.cites": b"a,9\nc,a\nd,e\ne,z\n"}]


def planetoid():
    lists = collections.defaultdict(
        list, {vertex: [(vertex + 1) % 6, (vertex - 1) % 6] for vertex in range(6)}
    )
    parts, labels = {"graph": lists}, np.eye(2, dtype=np.int32)[[0, 1] * 3]
    for prefix, rows in (("", [0, 1]), ("all", [0, 1, 2, 3]), ("t", [5, 4])):
        parts |= {f"{prefix}x": sparse.csr_matrix(FEATURES[rows]), f"{prefix}y": labels[rows]}
    files = {f"ind.g.{part}": pickle.dumps(value, protocol=4) for part, value in parts.items()}
    return [files | {"ind.g.test.index": b"5\n4\n"}]


def reddit():
    data = _npz(feature=FEATURES, label=np.arange(6) % 2, node_types=np.arange(6) % 3 + 1)
    return [{"reddit_data.npz": data, "reddit_graph.npz": _sparse_npz(graph().to_scipy().tocoo())}]


def npz():
    matrices = [graph().to_scipy().asformat(kind) for kind in ("csr", "csc", "coo")]
    arrays = [_npz(edge_index=[SOURCES, TARGETS]), _npz(src=SOURCES, dst=TARGETS)]
    letters = gm.Graph.from_edges(["a", "b"], ["b", "c"], directed=False)
    return [*single(".npz", *arrays, *map(_sparse_npz, matrices)), _written(letters, ".npz")]


def parquet_edges():
    table = {"src": ["a", "b", "c"], "dst": ["b", "c", "a"], "weight": [1.0, 2, 3], "year": [1, None, 3]}
    return [*single(".parquet", parquet(table)), _written(graph(directed=False), ".parquet")]


def stores():
    old = single(".gm", *(path.read_bytes() for path in sorted(FIXTURES.rglob("*.gm"))))
    return [*old, _written(graph(directed=False), ".gm")]


def streamed():
    return [*edge_lists(), *parquet_edges(), *single(".gm", (FIXTURES / "version2.gm").read_bytes())]


def prepared_stores():
    steps = [f"reorganize:{name}" for name in ("shards", "gshards", "nxgraph", "neugraph")]
    steps += [f"quantize:{name}" for name in ("fp16", "bigcn", "bifeat-sq", "affine")]
    whole = graph(vertex_columns={"x": FEATURES})
    return [_written(gm.prepare(whole, step), ".gm") for step in steps]


def features():
    ids = [5, 4, 3, 2, 1, 0]
    lists = parquet({"id": ids, "x": FEATURES.tolist(), "y": ids, "train_mask": [True, False] * 3})
    columns = parquet({"id": list(map(str, ids)), "a": FEATURES[:, 0], "b": ids, "i": ids}, pandas=_PANDAS)
    return single("", npy(FEATURES), npy(ids), _sparse_npz(sparse.csr_array(FEATURES)), lists, columns)


def weights():
    from safetensors.numpy import load

    for name in ("gcn", "gin", "sage", "gat"):
        gm.gnn.random_model(name, 4, hidden=4, outputs=2).save(name)
    samples = [{name: content} for name, content in files_in(".").items()]
    for path in sorted(FIXTURES.glob("*.safetensors")):
        content = path.read_bytes()
        name = "sage" if any("lin_l" in key for key in load(content)) else "gcn"
        samples.append({name: content})
    return samples


def checkpoints():
    import torch

    def saved(state, **options):
        stream = io.BytesIO()
        torch.save(state, stream, **options)
        return stream.getvalue()

    state = {"convs.0.lin.weight": torch.ones(2, 4), "convs.0.bias": torch.zeros(2, dtype=torch.bfloat16)}
    return [{"gcn": saved(state)}, {"gcn": saved({"epoch": 3, "state_dict": state})}]


def pyg_notes():
    return single(".json", annotated_graph().to_pyg()[PYG_NOTE])


def profiles(pattern):
    return single(".csv", *(path.read_bytes() for path in sorted((FIXTURES / "profiles").glob(pattern))))


def line_counts():
    """The log comes first. It has the 96 instructions that the counts account for."""
    ptx = [".visible .entry scale(", "{", "ld.global.f32 %f1, [%rd1]; // x", "$L: @%p1 bra $L;", "}"]
    ptx[4:4] = ["mul.f32 %f2, %f1, %f1;"]
    counts = "".join(f"a.ptx {line} : 32 100 0\n" for line in (3, 4, 5))
    files = {
        "log.txt": "kernel_name = scale\ngpu_sim_cycle = 50\ngpu_sim_insn = 96\nexit detected\n",
        "gpgpu_inst_stats.txt": f"kernel line : count latency dram_traffic\n{counts}",
        "a.ptx": "\n".join([*ptx, ".func other(", "ret;"]),
    }
    return [{name: text.encode() for name, text in files.items()}]


def rocprof():
    return [*profiles("rocprof-*"), {".": b""} | files_in(FIXTURES / "profiles" / "rocprofv3")]


def archives():
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        member = tarfile.TarInfo("g/edges.txt")
        member.size = len(_SNAP)
        archive.addfile(member, io.BytesIO(_SNAP))
    tarred = gzip.compress(stream.getvalue()[:1536], mtime=0)
    return [{"g.tar.gz": tarred}, {"g.zip": zipped({"g/edges.txt": _SNAP})}]


def steps():
    def spelled(value):
        return "/".join(map(str, value)) if isinstance(value, tuple | list) else value

    settings = {
        step.name: [f"{key}={spelled(value)}" for key, value in step.parameters.items() if value is not None]
        for step in gm.methods()
    }
    return single("", *(",".join([name, *items]) for name, items in settings.items()))


def arguments():
    texts = {
        "size": ("512M", "1.5 GiB"),
        "generator": ("kron:3,edge_factor=2,weights=true,seed=1", "urand:3", "grid:3,weights=false"),
        "data-set": ("snap:web-Google.txt.gz", "suitesparse:Newman/karate"),
        "vertex": ("user:ann", "item:7", "8"),
    }
    return [{kind: text.encode()} for kind, examples in texts.items() for text in examples]


def assignments():
    tables = ["id,part\n0,0\n1,0\n2,0\n3,1\n4,1\n5,1\n", "0\n0\n0\n1\n1\n1\n"]
    tables.append(
        "src,dst,part\n" + "".join(f"{u},{v},{u % 2}\n" for u, v in zip(SOURCES, TARGETS, strict=True))
    )
    samples = single(".csv", *tables)
    for method in ("ldg", "hdrf"):
        gm.partition(graph(), method, parts=2).write(method)
        files = {name: data for name, data in files_in(method).items() if name.endswith(".parquet")}
        samples.append({".": b"", "partition.json": Path(method, "partition.json").read_bytes(), **files})
    return samples


def tables():
    users = b'id,age,tags,plan,v\nann,31,a|b,x,1 2\n"b,ob",,b,y,3 4\neve,4.5,"c\nd",x,5 6\n'
    buys = parquet({"user": ["ann", "eve", "eve"], "item": [7, 8, 7], "price": [1.5, None, 3.0]})
    return {"users.csv": users, "buys.parquet": buys}


def drafted_tables():
    titled = "Export of März\r\n\r\nnode;score;label\r\n1;NA;x\r\n2;0.5;y\r\n3;2;x\r\n".encode("cp1252")
    return [
        tables(),
        {"nodes.csv": titled, "edges.txt": b"# note\n1 2\n1 3\n3 1\n3 2\n"},
        {"a.tsv": _SNAP + b"1\t4\n"},
    ]


def _gsprocessing():
    def feature(column, name, **kwargs):
        return {"column": column, "name": name, "transformation": {"name": name, "kwargs": kwargs}}

    users = {
        "data": {"format": "csv", "files": ["users.csv"], "separator": ",", "null_values": ["NA"]},
        "type": "user",
        "column": "id",
        "features": [
            feature("age", "numerical", imputer="mean", normalizer="min-max"),
            feature("age", "bucket-numerical", range=[0, 50], bucket_cnt=3, slide_window_size=2),
            feature("tags", "multi-categorical", separator="|"),
            feature("v", "no-op", separator=" ", truncate_dim=1),
        ],
        "labels": [
            {
                "column": "plan",
                "type": "classification",
                "split_rate": {"train": 0.6, "val": 0.2, "test": 0.2},
            }
        ],
    }
    users["data"] |= {"quote": '"', "encoding": "utf-8", "skip_rows": 0}
    buys = {
        "data": {"format": "parquet", "files": ["buys.parquet"]},
        "source": {"column": "user", "type": "user"},
        "relation": {"type": "buys"},
        "dest": {"column": "item", "type": "item"},
        "features": [feature("price", "numerical", imputer="median")],
    }
    return {"version": "gsprocessing-v1.0", "graph": {"nodes": [users], "edges": [buys]}}


def _gconstruct():
    users = {
        "format": {"name": "csv", "separator": ","},
        "files": "users.csv",
        "node_type": "user",
        "node_id_col": "id",
        "features": [
            {"feature_col": "age", "feature_name": "a", "transform": {"name": "max_min_norm"}},
            {"feature_col": "tags", "transform": {"name": "to_categorical", "separator": "|"}},
        ],
        "labels": [{"label_col": "plan", "task_type": "classification", "split_pct": [0.6, 0.2, 0.2]}],
    }
    buys = {"format": {"name": "parquet"}, "files": ["buys.parquet"], "relation": ["user", "buys", "item"]}
    return {"nodes": [users], "edges": [buys | {"source_id_col": "user", "dest_id_col": "item"}]}


def build_inputs():
    return [
        {"config.json": json.dumps(config).encode(), **tables()}
        for config in (_gsprocessing(), _gconstruct())
    ]


def chunked():
    def chunks(style, *files, **more):
        return {"format": {"name": style, **more}, "data": list(files)}

    metadata = {
        "graph_name": "g",
        "node_type": ["a", "b"],
        "num_nodes_per_type": [6, 2],
        "edge_type": ["a:to:a", "a:in:b"],
        "num_edges_per_type": [3, 2],
        "edges": {"a:to:a": chunks("csv", "0.csv", delimiter=" "), "a:in:b": chunks("parquet", "1.parquet")},
        "node_data": {"a": {"x": chunks("numpy", "2.npy")}},
        "edge_data": {"a:in:b": {"w": chunks("parquet", "3.parquet")}},
    }
    files = {
        "metadata.json": json.dumps(metadata).encode(),
        "0.csv": b"0 1\n1 5\n5 0\n",
        "2.npy": npy(FEATURES),
    }
    files |= {
        "1.parquet": parquet({"src": [0, 4], "dst": [1, 0]}),
        "3.parquet": parquet({"w": [[1.0], [2.0]], "i": [0, 1]}, shape="(2, 1)", pandas=_PANDAS),
    }
    return [{".": b"", **files}]


def _built_files(config):
    for name, content in tables().items():
        Path(name).write_bytes(content)
    gm.build(config, "built", parts=1, graph_name="g")
    return files_in("built")


def saved_statistics():
    config, name = _gsprocessing(), "precomputed_transformations.json"
    config["graph"]["nodes"][0]["features"][1:] = [
        {"column": "tags", "transformation": {"name": "categorical"}}
    ]
    return [{"config.json": json.dumps(config).encode(), name: _built_files(config)[name], **tables()}]


def unevenly_cut():
    def entry(*files):
        return {"format": {"name": "parquet"}, "data": list(files)}

    files = {
        "edges/parquet/0.parquet": parquet({"src": [0], "dst": [1]}),
        "edges/parquet/1.parquet": parquet({"src": [1, 2], "dst": [2, 0]}),
        "mask/parquet/0.parquet": parquet({"train_mask": [1, 0, 1]}),
    }
    *edges, mask = files
    metadata = {
        "edges": {"a:to:a": entry(*edges) | {"row_counts": [1, 2]}},
        "edge_data": {"a:to:a": {"train_mask": entry(mask)}},
        "graph_info": {"etype_label_property": ["y"], "efeat_size": {"a:to:a": {"w": 1}}},
    }
    return [{".": b"", "metadata.json": json.dumps(metadata).encode(), **files}]


def output_manifest():
    return [{".": b"", ".graphmill.json": (FIXTURES / "partition-1/ldg/.graphmill.json").read_bytes()}]


def built():
    files = _built_files(_gsprocessing())
    kept = {name: files[name] for name in files if name.endswith(".parquet") or name == "metadata.json"}
    configs = {name: files[name] for name in files if name.endswith("_with_transformations.json")}
    return [{".": b"", **kept, **configs}]


def distdgl():
    gm.write_distdgl(graph(vertex_columns={"x": FEATURES}), "parts", 2, name="g")
    return [{".": b""} | files_in("parts/dist_graph")]


def distdgl_assignments():
    gm.write_distdgl(graph(), "parts", 2, name="g", assignment_only=True)
    return [{".": b""} | files_in("parts/partition_assignment")]
