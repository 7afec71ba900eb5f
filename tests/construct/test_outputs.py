"""The output folder is whole or absent, and nothing of the user's is lost."""

import signal
import subprocess
import sys
from collections import Counter

import pytest
from construct.built_graph import Built, csv_data, edge_entry, feature, files_in, write_inputs

import graphmill as gm
from graphmill.runtime.scratch import scratch_folder

# A build that stops in the middle of writing, and says so.
STALLED = """
import sys, time
from graphmill.cli.main import main
from graphmill.construct import building

def stall(*arguments):
    write(*arguments)
    print("stalled", flush=True)
    time.sleep(600)

write, building.write_parts = building.write_parts, stall
main(["build", *sys.argv[1:]])
"""


def tables(folder, *features):
    edges = [edge_entry("a:to:b", csv_data("e.csv"), features=[feature(name) for name in features])]
    return write_inputs(folder / "in", {"e.csv": "src,dst,w\n1,2,3\n4,5,6\n"}, edges=edges) / "config.json"


def contents(folder):
    return {name: path.read_bytes() for name, path in files_in(folder).items()}


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_a_stopped_build_leaves_the_earlier_result_and_no_lasting_litter(tmp_path, how, status):
    config, out = tables(tmp_path), tmp_path / "out"
    gm.build(config, out)
    before = contents(tmp_path)
    with subprocess.Popen(
        [sys.executable, "-c", STALLED, config, "-o", out], stdout=subprocess.PIPE
    ) as child:
        assert child.stdout.readline() == b"stalled\n"
        child.send_signal(how)
        assert child.wait(120) == status
    after = contents(tmp_path)
    assert before.items() <= after.items()
    left = after.keys() - before.keys()
    assert bool(left) == (how == signal.SIGKILL)
    assert not any(name.endswith("metadata.json") or not name.startswith(".") for name in left)
    gm.build(config, out)
    assert names(tmp_path) == ["in", "out"]


def test_scratch_that_is_in_use_or_not_ours_is_spared(tmp_path):
    (tmp_path / ".out.0123456789ab.tmp").mkdir()
    with scratch_folder(tmp_path / "out") as running:
        gm.build(tables(tmp_path), tmp_path / "out")
        assert running.is_dir()
    assert names(tmp_path) == [".out.0123456789ab.tmp", "in", "out"]


def test_a_mount_point_is_filled_from_inside(tmp_path, monkeypatch):
    config, out = tables(tmp_path, "w"), tmp_path / "out"
    out.mkdir()
    monkeypatch.setattr("os.path.ismount", lambda path: path == out)
    before = tmp_path.stat().st_mtime_ns, out.stat().st_ino
    gm.build(config, out)
    gm.build(tables(tmp_path), out)
    assert (tmp_path.stat().st_mtime_ns, out.stat().st_ino) == before
    assert not [name for name in names(out) if name == "edge_data" or name.endswith(".tmp")]
    Built(out).check_layout()


def test_a_rerun_leaves_no_stale_file(tmp_path):
    gm.build(tables(tmp_path, "w"), tmp_path / "out", parts=2, reverse_edges=True)
    gm.build(tables(tmp_path), tmp_path / "out")
    gm.build(tables(tmp_path), tmp_path / "fresh")
    assert list(files_in(tmp_path / "out")) == list(files_in(tmp_path / "fresh"))
    Built(tmp_path / "out").check_layout()


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("in", "did not make it"),
        (".", "did not make it"),
        ("in/e.csv", "is a file"),
        ("in/e.csv/out", "cannot write"),
        ("out", "'notes.txt'"),
    ],
)
def test_what_we_did_not_write_is_never_replaced(tmp_path, output, message):
    config = tables(tmp_path)
    gm.build(config, tmp_path / "out")
    (tmp_path / "out" / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(gm.OutputError, match=message):
        gm.build(config, tmp_path / output)
    assert contents(tmp_path) == before


def test_an_input_inside_the_output_is_kept(tmp_path):
    gm.build(tables(tmp_path), tmp_path / "out")
    with pytest.raises(gm.OutputError, match="holds the input"):
        gm.build(
            tmp_path / "out" / "config_with_transformations.json",
            tmp_path / "out",
            input_prefix=tmp_path / "in",
        )


def test_parts_that_land_on_another_machine_are_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "graphmill.construct.parts._WritePart.__call__", lambda _, part, __: (part, Counter())
    )
    with pytest.raises(gm.OutputError, match="do not share the output folder"):
        gm.build(tables(tmp_path), tmp_path / "out")
    assert names(tmp_path) == ["in"]
