"""`graphmill build` against a bare DuckDB script, and on ten times the input under a memory limit.

The two sides take turns, and each has its least time and its greatest memory. Both outputs are checked
against the generated edges. The larger build runs once. GSProcessing itself is not run, and Spark is not
timed.
"""

import json
import shutil
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from .processes import run_python
from .timing import markdown_table

_NODES, _EDGES = 1_000_000, 10_000_000
_CHUNK = 2_000_000
_LIMIT = "2GB"

# The same joins and files with nothing checked, and the edges in whatever order is fastest. Left to
# itself, DuckDB would hash the edges instead of the users.
_BARE = """
import sys, duckdb
tables, out, threads = sys.argv[1:]
one_hot = ", ".join(f"(kind = 'k{kind}')::FLOAT" for kind in range(8))
duckdb.sql(f'''
SET threads = {threads};
CREATE TABLE users AS FROM read_csv('{tables}/users.csv', header = true, auto_detect = false,
    columns = {{id: VARCHAR, age: DOUBLE, score: DOUBLE, kind: VARCHAR}});
COPY (SELECT id AS orig, rowid AS new FROM users) TO '{out}/ids.parquet';
COPY (SELECT ((age - low) / (high - low))::FLOAT AS age
      FROM users, (SELECT min(age) AS low, max(age) AS high FROM users)) TO '{out}/age.parquet';
COPY (SELECT score::FLOAT AS score FROM users) TO '{out}/score.parquet';
COPY (SELECT [{one_hot}] AS kind FROM users) TO '{out}/kind.parquet';
SET preserve_insertion_order = false;
SET disabled_optimizers = 'join_order,build_side_probe_side';
CREATE TABLE edges AS SELECT s.rowid AS src_int_id, d.rowid AS dst_int_id
    FROM read_csv('{tables}/follows.csv', header = true, auto_detect = false,
                  columns = {{src: VARCHAR, dst: VARCHAR}}) e
    JOIN users s ON e.src = s.id JOIN users d ON e.dst = d.id;
COPY edges TO '{out}/edges.parquet';
COPY (SELECT dst_int_id, src_int_id FROM edges) TO '{out}/reverse.parquet';
''')
"""


def _named(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def _write_csv(path, tables):
    with path.open("wb") as file:
        for index, table in enumerate(tables):
            file.write(f"{','.join(table.column_names)}\n".encode() if index == 0 else b"")
            pyarrow.csv.write_csv(
                table, file, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            )


def _ends(nodes, edges, seed):
    """The rows of the users that each edge joins, a chunk at a time."""
    random = np.random.default_rng([seed, 1])
    for start in range(0, edges, _CHUNK):
        yield random.integers(nodes, size=(2, min(_CHUNK, edges - start)))


def _users(nodes, seed):
    random = np.random.default_rng(seed)
    return {
        "id": random.permutation(nodes),
        "age": random.integers(18, 90, nodes),
        "score": random.normal(size=nodes).round(4),
        "kind": random.integers(8, size=nodes),
    }


def write_tables(folder, nodes=_NODES, edges=_EDGES, seed=0):
    """Users with text ids, two numbers and a category, who follow at random. Returns the config."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    users = _users(nodes, seed)
    ids = users["id"]
    texts = {"id": _named("user", ids), "kind": _named("k", users["kind"])}
    _write_csv(folder / "users.csv", [pa.table(users | texts)])
    follows = (
        pa.table({"src": _named("user", ids[src]), "dst": _named("user", ids[dst])})
        for src, dst in _ends(nodes, edges, seed)
    )
    _write_csv(folder / "follows.csv", follows)
    csv = {"name": "csv", "separator": ","}
    features = [
        {"feature_col": "age", "transform": {"name": "max_min_norm"}},
        {"feature_col": "score"},
        {"feature_col": "kind", "transform": {"name": "to_categorical"}},
    ]
    node = {"node_type": "user", "node_id_col": "id", "features": features}
    edge = {"relation": ["user", "follows", "user"], "source_id_col": "src", "dest_id_col": "dst"}
    config = {
        "nodes": [{"format": csv, "files": "users.csv", **node}],
        "edges": [{"format": csv, "files": "follows.csv", **edge}],
    }
    (folder / "config.json").write_text(json.dumps(config))
    return folder / "config.json"


def _run(output, *arguments):
    """Seconds and peak bytes of a whole Python process that fills `output`."""
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    return run_python(*arguments)[:2]


def _build(config, output, threads, *flags):
    flags = ("--reverse-edges", "--strict", "--threads", threads, *flags)
    return _run(output, "-m", "graphmill", "build", config, "-o", output, *flags)


def _verify_edges(files, nodes, edges):
    """Every edge is there once in each direction, by a sum that depends on both ends and their order."""

    def mixed(src, dst):
        return int(((src + 1) * (dst + 2) % 1009).sum())

    batches = (batch for file in files for batch in pq.ParquetFile(file).iter_batches(_CHUNK))
    found = [(len(one), mixed(one[0].to_numpy(), one[1].to_numpy())) for one in batches]
    total = sum(mixed(src, dst) + mixed(dst, src) for src, dst in _ends(nodes, edges, 0))
    assert tuple(map(sum, zip(*found, strict=True))) == (2 * edges, total)


def _verify_nodes(files_of, nodes, kinds):
    """Row i has the id and the features of user i. `kinds` is the category at each one-hot position."""

    def column(name):
        return pa.concat_tables(map(pq.read_table, files_of(name)))[0].combine_chunks()

    users = _users(nodes, 0)
    assert column("ids").equals(_named("user", users["id"]))
    assert np.allclose(column("age"), (users["age"] - users["age"].min()) / np.ptp(users["age"]))
    assert np.allclose(column("score"), users["score"])
    assert np.array_equal(column("kind").flatten(), (users["kind"][:, None] == kinds).ravel())


def _verify_built(built, nodes, edges):
    def files_of(name):
        folder = "raw_id_mappings/_N" if name == "ids" else f"node_data/_N-{name}"
        return sorted(built.glob(f"{folder}/parquet/*.parquet"))

    saved = json.loads((built / "precomputed_transformations.json").read_text())
    (kinds,) = saved["node_features"]["_N"]["kind"]["string_indexer_labels_arrays"]
    _verify_nodes(files_of, nodes, [int(kind[1:]) for kind in kinds])
    _verify_edges(built.glob("edges/*/parquet/*.parquet"), nodes, edges)


def measure(settings):
    folder, threads = settings.scratch / "building", settings.threads
    nodes, edges = (max(100, int(count * settings.scale)) for count in (_NODES, _EDGES))
    config, built, bare = write_tables(folder / "tables", nodes, edges), folder / "built", folder / "bare"
    rounds = [
        (_build(config, built, threads), _run(bare, "-c", _BARE, config.parent, bare, threads))
        for _ in range(settings.rounds)
    ]
    ours, theirs = (
        (min(one[0] for one in side), max(one[1] for one in side)) for side in zip(*rounds, strict=True)
    )
    _verify_built(built, nodes, edges)
    _verify_nodes(lambda name: [bare / f"{name}.parquet"], nodes, range(8))
    _verify_edges([bare / "edges.parquet", bare / "reverse.parquet"], nodes, edges)
    write_tables(config.parent, 10 * nodes, 10 * edges)
    large = _build(config, built, threads, "--memory-limit", _LIMIT)
    _verify_built(built, 10 * nodes, 10 * edges)
    shutil.rmtree(folder)
    runs = [
        ("a bare DuckDB script", 1, theirs),
        ("`graphmill build`", 1, ours),
        (f"`graphmill build --memory-limit {_LIMIT}`", 10, large),
    ]
    rows = [
        [name, f"{times * nodes:,}", f"{times * edges:,}", f"{seconds:.1f}", f"{peak / 1e9:.2f}"]
        for name, times, (seconds, peak) in runs
    ]
    return (
        "Whole processes, from CSV with text ids, two numeric features and a category, to Parquet with "
        f"reverse edges. The script (DuckDB {duckdb.__version__}) checks nothing and keeps no edge order.\n\n"
        f"{markdown_table(['', 'nodes', 'input edges', 'seconds', 'peak GB'], rows)}\n\n"
        f"- `build` takes **{ours[0] / theirs[0]:.2f}x** the script's time (target: at most 3), and peaks at "
        f"{ours[1] / 1e9:.2f} GB (target: under 1.5).\n"
        f"- Ten times the input takes **{large[0] / ours[0]:.1f}x** as long (target: at most 15), and "
        f"peaks at {large[1] / 1e9:.2f} GB (target: under 2)."
    )
