"""`-` is standard input or output."""

import bz2
import contextlib
import gzip
import json
import lzma
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from support import edges_of

import graphmill as gm
from graphmill.cli.main import main

EDGES = b"a b\nb c\n"


@contextlib.contextmanager
def stdin_from(descriptor):
    saved = os.dup(0)
    os.dup2(descriptor, 0)
    try:
        yield
    finally:
        os.dup2(saved, 0)
        os.close(saved)


@pytest.fixture
def piped(capfdbinary, tmp_path, monkeypatch):
    """Runs a command with these bytes in a pipe, and gives its (stdout, stderr). No copy may be left."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def call(line, content=b"", status=0):
        reader, writer = os.pipe()
        os.write(writer, content)
        os.close(writer)
        with open(reader, "rb"), stdin_from(reader), pytest.raises(SystemExit) as exit_:
            main(line.split())
        out, err = capfdbinary.readouterr()
        assert exit_.value.code == status, err
        assert not [*tmp_path.glob(".*"), *tmp_path.glob("<*")]
        return out, err.decode()

    return call


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_only_the_result_is_on_stdout(piped, compress):
    out, err = piped("run bfs - --source a -o - --json", compress(EDGES))
    assert out == b"id,depth\na,0\nb,1\nc,2\n"
    assert json.loads(err[err.index("{") :])["graph"]["edges"] == 2
    assert os.listdir() == []


@pytest.mark.parametrize(
    "name", ["", "store", "edgelist", "konect", "tsv", "parquet", "mtx", "gr", "npz", "metis"]
)
def test_each_format_passes_through_a_pipe(piped, name):
    graph = gm.Graph.from_edges(["x", "y"], ["y", "007"], [2, 3], ["007", "lone", "x", "y"], directed=False)
    gm.write(graph, "g.gm")
    out, _ = piped("convert g.gm -" + (f" --output-format {name}" if name else ""))
    piped("convert - back.gm" + (" --input-format metis" if name == "metis" else ""), out)
    back = gm.read("back.gm")
    assert (back.directed, back.ids.tolist()) == (False, ["007", "lone", "x", "y"])
    assert {(frozenset(ends), weight) for *ends, weight in edges_of(back)} == {
        (frozenset(["x", "y"]), 2),
        (frozenset(["y", "007"]), 3),
    }
    assert sorted(os.listdir()) == ["back.gm", "g.gm"]


def test_a_file_named_dash(piped):
    Path("-").write_text("1 2\n")
    assert b"1 edges" in piped("info ./-", EDGES)[0] and b"2 edges" in piped("info -", EDGES)[0]
    assert piped("convert - -", EDGES)[0] == b"src,dst\na,b\nb,c\n" and Path("-").read_text() == "1 2\n"
    piped("convert - ./- --output-format csv", EDGES)
    assert edges_of(gm.read("-")) == [("a", "b"), ("b", "c")]


def test_an_assignment_goes_out_and_comes_in(piped):
    out, _ = piped("partition grid:2 --method chunk --parts 2 -o -")
    assert out == b"id,part\n0,0\n1,0\n2,1\n3,1\n"
    piped("partition grid:2 --assignment - -o parts.parquet", out)
    assert piped("partition grid:2 --assignment - -o -", Path("parts.parquet").read_bytes())[0] == out


def test_a_config_a_page_and_a_tuned_store(piped):
    out, err = piped("run bfs grid:2 --config - --report -", b"source = 3")
    assert out.lower().startswith(b"<!doctype html") and out.rstrip().endswith(b"</html>")
    assert re.search(r"source +'?3", err) and "--report -" in re.sub("<.*?>", "", out.decode())
    Path("g.gm").write_bytes(piped("tune grid:3 --workload bfs --runs 1 -o -")[0])
    assert gm.read("g.gm").num_edges == 12


def test_features_and_weights_come_in(piped):
    np.save("x.npy", np.arange(8, dtype=np.float32).reshape(4, 2))
    gm.gnn.random_model("gcn", 2, outputs=3).save("w.safetensors")
    line = "infer gcn grid:2 --features {} --weights {} -o -"
    expected = piped(line.format("x.npy", "w.safetensors"))[0]
    assert len(expected.splitlines()) == 5
    assert piped(line.format("-", "w.safetensors"), Path("x.npy").read_bytes())[0] == expected
    assert piped(line.format("x.npy", "-"), Path("w.safetensors").read_bytes())[0] == expected


def test_a_draft_goes_out(piped):
    Path("e.csv").write_text("src,dst\na,b\n")
    assert json.loads(piped("build --init e.csv -o -")[0])["graph"]["edges"]
    assert os.listdir() == ["e.csv"]


def test_parts_for_distdgl_from_stdin(piped):
    piped("gs-partition --input-path - --output-path out --num-parts 2", b"0 1\n1 2\n")
    assert gm.read("out").num_edges == 2


@pytest.mark.parametrize(
    ("line", "content", "message"),
    [
        ("info -", b"", "<stdin>: it is empty"),
        ("info -", b"1 2\n3\n", "<stdin>, line 2"),
        ("info -", gzip.compress(EDGES)[:-5], "<stdin>: the compressed data is cut short"),
        ("info -", b"3 2\n2\n1 3\n2\n", "--input-format"),
        ("info - --input-format graphalytics", EDGES, "cannot come through a pipe"),
        ("profile -", EDGES, "<stdin>: "),
        ("convert grid:2 - --output-format graphalytics", b"", "is several files"),
        ("partition - --assignment -", EDGES, "only one input"),
        ("partition grid:2 --method hash --parts 2 --format distdgl -o -", b"", "needs a folder"),
        ("gs-partition --input-path in --output-path - --num-parts 2", b"", "a folder cannot"),
        ("gs-processing --input-prefix in --config-filename c --output-prefix -", b"", "a folder cannot"),
        ("build config.json -o -", b"", "not a pipe"),
        ("build --init -", EDGES, "not a pipe"),
        ("export bfs grid:2 --target cuda -o -", b"", "a folder cannot"),
        ("run bfs grid:2 -o - --report -", b"", "cannot both"),
        ("profile run bfs grid:2 --output -", b"", "the profile goes to standard output"),
    ],
)
def test_what_cannot_be_piped_is_one_error(piped, line, content, message):
    out, err = piped(line, content, status=2)
    assert (out, len(err.splitlines()), os.listdir()) == (b"", 1, []) and message in err


def test_a_terminal_neither_gets_bytes_nor_is_waited_for(piped, monkeypatch):
    monkeypatch.setattr(os, "isatty", lambda _descriptor: True)
    assert "is not text" in piped("convert grid:2 - --output-format parquet", status=2)[1]
    assert "is a terminal" in piped("info -", status=2)[1]
    assert piped("run bfs grid:1 -o -")[0] == b"id,depth\n0,0\n"


def test_a_redirected_input_is_not_overwritten(cli, file):
    with file(EDGES).open("rb") as source, stdin_from(source.fileno()):
        assert "is an input" in cli("convert - graph.txt", status=2)


@pytest.mark.parametrize(
    "line", ["convert grid:200 -", "convert grid:200 - --output-format parquet", "methods"]
)
def test_a_closed_pipe_ends_quietly(line):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as stdout:
        command = [sys.executable, "-m", "graphmill", *line.split()]
        done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=300)
    complaints = [said for said in done.stderr.splitlines() if "compiling" not in said and said[0] != "["]
    assert (done.returncode, complaints) == (141, [])
