"""Runs a build as a user does, and reads its folder with nothing but json and pyarrow."""

import contextlib
import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graphmill.cli.main import main

MASKS = ("train_mask", "val_mask", "test_mask")


def command(*arguments, status=0):
    """What it printed, as (stdout, stderr)."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit) as exit_:
        main([str(one) for one in arguments])
    assert exit_.value.code == status, err.getvalue()
    return out.getvalue(), err.getvalue()


def process(source, output, *flags, config="config.json", engine="duckdb", status=0):
    places = ["--input-prefix", source, "--config-filename", config, "--output-prefix", output]
    return command("gs-processing", *places, "--engine", engine, *flags, status=status)


def csv_data(*files):
    return {"format": "csv", "files": list(files), "separator": ","}


def parquet_data(*files):
    return {"format": "parquet", "files": list(files)}


def node_entry(name, data, **more):
    return {"type": name, "column": "id", "data": data, **more}


def edge_entry(name, data, **more):
    src, relation, dst = name.split(":")
    ends = {"source": {"column": "src", "type": src}, "dest": {"column": "dst", "type": dst}}
    return {**ends, "relation": {"type": relation}, "data": data, **more}


def feature(column, transformation="no-op", name=None, **kwargs):
    return {
        "column": column,
        "name": name or column,
        "transformation": {"name": transformation, "kwargs": kwargs},
    }


def write_inputs(folder, files, **graph):
    """`files` is {name: CSV text, or columns for Parquet}; the rest goes into config.json."""
    files = {**files, "config.json": json.dumps({"version": "gsprocessing-v1.0", "graph": graph})}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (folder / name).write_text(content)
        else:
            pq.write_table(
                pa.table(content), folder / name, row_group_size=max(16, len(pa.table(content)) // 9)
            )
    return folder


def files_in(folder):
    return {str(path.relative_to(folder)): path for path in sorted(Path(folder).rglob("*")) if path.is_file()}


class Built:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.metadata = self.json("updated_row_counts_metadata.json")

    def json(self, name):
        return json.loads((self.folder / name).read_text())

    def parts(self, entry):
        return [pq.ParquetFile(self.folder / path).read() for path in entry["data"]]

    def table(self, entry):
        parts = self.parts(entry)
        assert [part.num_rows for part in parts] == entry["row_counts"]
        return pa.concat_tables(parts)

    def ids(self, node_type):
        mapping = self.table(self.metadata["raw_id_mappings"][node_type])
        assert mapping["new"].to_pylist() == list(range(mapping.num_rows))
        return mapping["orig"].to_pylist()

    def edges(self, edge_type):
        """Raw ids. Columns are read by position, as DistDGL does."""
        src_type, _, dst_type = edge_type.split(":")
        src_ids, dst_ids = self.ids(src_type), self.ids(dst_type)
        src, dst = (column.to_pylist() for column in self.table(self.metadata["edges"][edge_type]).columns)
        assert min(src + dst, default=0) >= 0
        return [(src_ids[one], dst_ids[other]) for one, other in zip(src, dst, strict=True)]

    def keys(self, name):
        return self.edges(name) if ":" in name else self.ids(name)

    def entries(self, name):
        return self.metadata["edge_data" if ":" in name else "node_data"].get(name, {})

    def column(self, name, column):
        return self.table(self.entries(name)[column])[0].to_pylist()

    def rows(self, name):
        """(raw id or pair of them, {column: value}) for each node or edge of the type."""
        keys = self.keys(name)
        columns = {column: self.column(name, column) for column in self.entries(name)}
        assert {len(values) for values in columns.values()} <= {len(keys)}
        return [(key, {one: values[row] for one, values in columns.items()}) for row, key in enumerate(keys)]

    def check_layout(self):
        """Counts are true, a type's files are cut alike, and no data file is left unlisted."""
        metadata, listed = self.metadata, set()
        for kind, structure in (("node", "raw_id_mappings"), ("edge", "edges")):
            for name, count in zip(metadata[f"{kind}_type"], metadata[f"num_{kind}s_per_type"], strict=True):
                entries = [metadata[structure][name], *self.entries(name).values()]
                assert {self.table(entry).num_rows for entry in entries} == {count}, name
                assert len({tuple(entry["row_counts"]) for entry in entries[kind == "node" :]}) <= 1, name
                listed.update(path for entry in entries for path in entry["data"])
        # A node type in no edge has a mapping that the metadata leaves out.
        mapped = {path.split("/")[1] for path in listed if path.startswith("raw_id_mappings/")}
        for name in files_in(self.folder).keys() - listed:
            folder, *rest = name.split("/")
            assert not rest or (folder == "raw_id_mappings" and rest[0] not in mapped), name


def assert_identical(one, other):
    """The same files, with the same rows in each. Only timings and the output's own path may differ."""
    ours, theirs = files_in(one), files_in(other)
    assert list(ours) == list(theirs)
    for name in ours.keys() - {".graphmill.json", "perf_counters.json", "launch_arguments.json"}:
        if name == "build_record.json":  # whose "rebuild" has the engine
            left, right = (
                json.loads(files[name].read_text()) | {"rebuild": None} for files in (ours, theirs)
            )
            assert left == right
        elif name.endswith((".json", ".jsonl")):
            texts = [path.read_text() for path in (ours[name], theirs[name])]
            assert texts[0].replace(str(one), "") == texts[1].replace(str(other), ""), name
        else:
            left, right = (pq.ParquetFile(files[name]).read() for files in (ours, theirs))
            assert left.schema.equals(right.schema, check_metadata=True), name
            assert repr(left.to_pydict()) == repr(right.to_pydict()), name  # repr, so that NaN equals NaN
