"""A write that is killed leaves nothing, or only what the next run clears."""

import os
import signal
import subprocess
import sys

import pytest
from construct.built_graph import csv_data, edge_entry, write_inputs

# Stalls once a file's content is out, or at the last of several files, or before a folder's manifest.
_STALLING = """
import os, sys, time
from graphmill.cli.main import main
from graphmill.io import folders
from graphmill.runtime import whole_files

def stall(*_):
    print("stalled", file=sys.stderr, flush=True)
    time.sleep(300)

calls, has_unnamed_files = int(sys.argv[1]), sys.argv[2] == "True"
steps = iter([*[os.fsync] * (calls - 1), stall])
os.fsync = (lambda file: next(steps)(file)) if calls else os.fsync
folders.manifest_of = stall
if not has_unnamed_files:
    whole_files._unnamed_file = lambda folder: None
main(sys.argv[3:])
"""


def kill(line, how=signal.SIGKILL, syncs=0, has_unnamed_files=True, content=b""):
    command = [sys.executable, "-c", _STALLING, str(syncs), str(has_unnamed_files), *line.split()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdin.write(content)
        child.stdin.close()
        assert b"stalled\n" in child.stderr
        child.send_signal(how)


def hidden_in(folder):
    return [path.name for path in folder.rglob(".*") if path.name != ".graphmill.json"]


@pytest.fixture
def out(cli, tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_csv_write_leaves_the_earlier_file_and_nothing_else(out, how):
    (out / "g.csv").write_text("earlier")
    kill("convert grid:3 out/g.csv", how, syncs=1)
    assert os.listdir(out) == ["g.csv"] and (out / "g.csv").read_text() == "earlier"


def test_no_file_of_several_is_left(out):
    kill("convert grid:3 out/g.e", syncs=3)
    assert os.listdir(out) == []


def test_where_files_must_have_names_the_next_run_clears_them(cli, out, monkeypatch):
    kill("convert grid:3 out/g.mtx", syncs=2, has_unnamed_files=False)
    assert os.listdir(out) and all(name.startswith(".") for name in os.listdir(out))
    monkeypatch.setattr("graphmill.runtime.whole_files._unnamed_file", lambda _folder: None)
    cli("convert grid:3 out/g.mtx")
    assert sorted(os.listdir(out)) == ["g.mtx", "g.mtx.ids.csv"]


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize(
    "line",
    [
        "partition grid:3 --method hash --parts 2 -o out/parts",
        "partition grid:3 --method hash --parts 2 --format distdgl -o out",
        "export bfs grid:3 --target cuda -o out/program",
    ],
)
def test_the_next_run_clears_what_a_killed_folder_left(cli, out, line, how):
    kill(line, how)
    assert all(name.startswith(".") for name in os.listdir(out))
    cli(line)
    assert os.listdir(out) and hidden_in(out) == []


def test_a_killed_repartition_leaves_nothing(cli, out, tmp_path):
    write_inputs(
        tmp_path / "in", {"e.csv": "src,dst\na,b\n"}, edges=[edge_entry("v:to:v", csv_data("e.csv"))]
    )
    cli("build in/config.json -o out")
    before = set(out.rglob("*"))
    kill("gs-repartition --input-prefix out --updated again.json", syncs=1)
    assert set(out.rglob("*")) == before


def test_the_copy_of_a_pipe_is_private_and_cleared(out, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(out))
    script = "import os, graphmill.io.streams as s\nwith s.regular_file(s.STDIN): os._exit(0)"
    for _ in range(2):
        subprocess.run([sys.executable, "-c", script], input=b"a b\n", check=True, timeout=300)
        (left,) = out.iterdir()
        assert left.stat().st_mode & 0o777 == 0o700
