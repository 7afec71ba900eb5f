"""What `export` writes and refuses. Building and running it is in test_export_programs.py."""

import json
import re
import sys

import gpu_tools
import numpy as np
import pytest
from devices import need_card
from export_cases import HUB, WIDTH, export, features_for, make, model_for, rough_graph, write
from hypothesis import given
from hypothesis import strategies as st
from ptx_rules import violations
from scipy.sparse.csgraph import shortest_path

import graphmill as gm
from graphmill.cli.main import main
from graphmill.measure.export import text
from graphmill.runtime.gpu import choice


@pytest.fixture(scope="module")
def graph():
    return rough_graph()


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def expected_by_id(folder, dtype):
    ids = np.array((folder / "data" / "ids.csv").read_text().split()[1:], int)
    return np.fromfile(folder / "data" / "expected.bin", dtype).reshape(len(ids), -1)[ids.argsort()]


@pytest.mark.parametrize("step", ["gshards", "grid", "neugraph", "nxgraph", "shards"])
@pytest.mark.parametrize("workload", ["bfs", "pagerank", "gcn-fused"])
def test_a_graph_with_any_blocks_is_exported(graph, workload, step, tmp_path):
    write(workload, gm.prepare(graph, f"reorganize:{step}"), tmp_path, "cuda")
    uses_shards = step == "gshards" and workload != "bfs"
    assert ("_shards" in (tmp_path / "main.cpp").read_text()) == uses_shards


@pytest.mark.parametrize("workload", ["gcn-fused", "gat-mp", "bfs", "pagerank"])
def test_the_cuda_program_passes_on_a_card(graph, workload, tmp_path):
    need_card("cuda")
    assert "PASSED" in make(write(workload, graph, tmp_path, "cuda"), "run", f"NVCC={gpu_tools.nvcc()}")


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["export", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


@pytest.mark.parametrize("workload", ["gcn-spmm", "gat-mp", "sage-fused", "bfs", "pagerank"])
def test_each_buffer_is_made_once_used_while_alive_and_released(workload, graph, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyopencl", None)
    monkeypatch.setattr(choice, "_open", lambda name: pytest.fail(f"{name} was opened"))
    folder = write(workload, graph, tmp_path / "out", "cuda")
    code = re.sub(r"//.*", "", (folder / "main.cpp").read_text()).partition("int main")[2]
    made, alive = re.findall(r"Buffer (\w+)", code), set()
    assert len(made) == len(set(made)) > 3
    for statement in code.split(";"):
        alive |= set(re.findall(r"Buffer (\w+)", statement))
        named = set(re.findall(r"\w+", statement)) & set(made)
        assert named <= alive, statement
        alive -= named if "release_all" in statement else set()
    assert alive == set()
    sources = "".join(path.read_text() for path in (folder / "kernels").iterdir())
    kernels = set(re.findall(r"LAUNCH\((\w+)", code))
    assert kernels and all(f"KERNEL {kernel}(" in sources for kernel in kernels)
    assert contents(write(workload, graph, tmp_path / "again", "cuda")) == contents(folder)


def test_expected_depths_line_up_with_the_ids_after_a_reordering(graph, tmp_path):
    folder = write("bfs", gm.prepare(graph, "reorder:random"), tmp_path, "hip")
    depths = shortest_path(graph.to_scipy(), unweighted=True, indices=HUB)
    assert expected_by_id(folder, np.int32)[:, 0].tolist() == np.nan_to_num(depths, posinf=-1).tolist()


class Smooth(gm.gnn.Model):
    name = "smooth"

    @classmethod
    def shapes(cls, widths):
        return {"weight": (widths[0], widths[-1])}

    def build(self, weights):
        self.weight = weights.take("weight", None, None)
        self.inputs, self.outputs = self.weight.shape

    def forward(self, graph, x, mode):
        return gm.gnn.aggregate(gm.gnn.adjacency(graph), gm.gnn.gemm(x, self.weight), mode=mode)


def test_a_users_model_and_the_flags_of_infer(graph, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("graphmill.gnn.registry._registered", {})
    gm.gnn.register(Smooth)
    model, x, out = gm.gnn.random_model("smooth", WIDTH), features_for(graph), tmp_path / "out"
    model.save(tmp_path / "w.safetensors")
    np.save(tmp_path / "x.npy", x)
    gm.write(graph, tmp_path / "g.gm")
    flags = ["--weights", tmp_path / "w.safetensors", "--features", tmp_path / "x.npy", "--mode", "mp"]
    flags += ["--prep", "reorder:random", "--target", "opencl", "-o", out, "--json"]
    status, printed, errors = command(capsys, "smooth", tmp_path / "g.gm", *flags)
    assert status == 0, errors
    assert json.loads(printed)["export"]["kernels"] == ["gemm", "index_select", "fill", "scatter"]
    by_scipy = graph.with_weights(None).to_scipy().T @ (x @ model.weight)
    np.testing.assert_allclose(expected_by_id(out, np.float32), by_scipy, atol=1e-3)


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda self, graph, x, mode: np.asarray(x) @ self.weight, "reads an array back"),
        (lambda self, graph, x, mode: np.zeros((len(x), self.outputs)), "no kernel makes its output"),
        (lambda self, graph, x, mode: np.full((len(x), self.outputs), np.inf), "overflow"),
    ],
)
def test_models_that_cannot_be_replayed_are_refused(forward, message, graph, tmp_path):
    model = gm.gnn.random_model(type("Other", (Smooth,), {"forward": forward}), WIDTH)
    with pytest.raises(gm.InputError, match=message):
        export(model, graph, tmp_path / "out", target="cuda", features=features_for(graph))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bfs --iterations 3", "--iterations does not apply to bfs"),
        ("pagerank --mode mp", "--mode does not apply to pagerank"),
        ("gcn --source 1", "--source does not apply to gcn"),
        ("bfs --source 99", "99"),
        ("bfs --source 0,1", "one source"),
        ("sssp", "the other workloads are bfs and pagerank"),
    ],
)
def test_wrong_arguments(arguments, message, tmp_path, capsys):
    status, _, errors = command(
        capsys, *arguments.split(), "grid:3", "--target", "cuda", "-o", tmp_path / "out"
    )
    assert (status, list(tmp_path.iterdir())) == (2, []) and message in errors


def test_wrong_arguments_in_python(graph, tmp_path):
    for workload, on, options, message in [
        ("gcn", graph, {}, "a model from graphmill.gnn"),
        ("bfs", graph, {"target": "metal"}, "unknown target"),
        ("bfs", graph, {"mode": "mp"}, "mode does not apply to bfs"),
        ("pagerank", graph, {"iterations": -1}, "iterations must be"),
        ("pagerank", gm.Graph.from_edges([], []), {}, "no vertices"),
        (model_for("gcn"), graph, {}, "give features"),
    ]:
        with pytest.raises(gm.InputError, match=message):
            export(workload, on, tmp_path / "out", **{"target": "cuda"} | options)
    assert list(tmp_path.iterdir()) == []


def test_an_untouched_export_is_replaced_with_what_make_built(graph, tmp_path):
    folder = write("bfs", graph, tmp_path / "out", "cuda")
    (folder / "program").write_bytes(b"built")
    (folder / "README.md").unlink()
    write("pagerank", graph, folder, "hip")
    assert list(tmp_path.iterdir()) == [folder]
    assert contents(folder) == contents(write("pagerank", graph, tmp_path / "fresh", "hip"))


@pytest.mark.parametrize(
    "name", ["notes.txt", "main.cpp", "kernels/fill.cu", "data/mine.bin", ".graphmill.json"]
)
def test_added_and_edited_files_are_never_lost(name, graph, tmp_path):
    folder = write("bfs", graph, tmp_path / "out", "cuda")
    (folder / name).write_text("[]")
    before = contents(tmp_path)
    with pytest.raises(gm.OutputError, match="did not make it" if name[0] == "." else name):
        write("pagerank", graph, folder, "cuda")
    assert contents(tmp_path) == before


def test_other_destinations(graph, tmp_path, monkeypatch):
    (tmp_path / "file").write_text("mine")
    for path, message in [("file", "is a file"), ("", "did not make it"), ("no/such", "there is no folder")]:
        with pytest.raises(gm.OutputError, match=message):
            write("bfs", graph, tmp_path / path, "cuda")
    assert contents(tmp_path) == {"file": b"mine"}
    (tmp_path / "here").mkdir()
    (tmp_path / "link").symlink_to("here")
    monkeypatch.chdir(tmp_path / "here")
    for workload, path in [("bfs", "."), ("pagerank", "../link")]:
        write(workload, graph, path, "cuda")
        with open("README.md") as readme:  # the working directory is still that folder
            assert workload in readme.read()
    assert (tmp_path / "link").is_symlink()


@pytest.mark.parametrize("failing", ["graphmill.measure.export.folder.write_table", "pathlib.Path.rename"])
def test_an_interrupted_export_leaves_the_earlier_one(failing, graph, tmp_path, monkeypatch):
    before, rename = contents(write("bfs", graph, tmp_path / "out", "cuda")), type(tmp_path).rename

    def interrupt(first, *rest):
        if getattr(first, "name", "new") == "new":  # between moving the old folder out and the new one in
            raise KeyboardInterrupt
        return rename(first, *rest)

    monkeypatch.setattr(failing, interrupt)
    with pytest.raises(KeyboardInterrupt):
        write("pagerank", graph, tmp_path / "out", "cuda")
    assert [path.name for path in tmp_path.iterdir()] == ["out"] and contents(tmp_path / "out") == before


@given(st.text('a7 é"\\?/*%\n\0\x1b\u2028😀'))
def test_text_stays_text_in_c(words):
    literal = text.string(words)
    assert re.fullmatch(r'"([^"\\?\n*/]|\\[0-7]{3})*"', literal) and literal.isascii()
    assert eval(f"b{literal}").decode() == (words if words.isprintable() else repr(words))


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_floats_keep_their_bits(value):
    literal = text.number(np.float32(value))
    assert re.fullmatch(r"-?\d+(\.\d+(e[-+]\d+)?|e[-+]\d+)f", literal)
    assert np.float32(literal[:-1]).tobytes() == np.float32(value).tobytes()


def test_the_rules_for_ptx_tell_good_from_bad():
    good = ["div.u32 %r1, %r2, %r3", "mov.f64 %fd1, 0d3FF0000000000000", "mov.u32 %r1, 4294967295"]
    bad = [
        "@%p1 rem.s64 %rd1, %rd2, %rd3",
        "add.s64 %rd1, %rd2, 4294967296",
        "and.b64 %rd1, %rd2, 0xffffffff",
    ]
    bad += ["atom.global.add.f64 %fd1, [%rd1], %fd2", "atom.global.min.s64 %rd1, [%rd2], %rd3", "trap"]
    bad += ["red.global.add.u32 [%rd1], 1", "shfl.sync.down.b32 %r1|%p1, %r2, 1, 31, -1", "brev.b32 %r1, %r2"]
    bad += ["cvt.rn.f64.s64 %fd1, %rd1", "cvt.rzi.s64.f64 %rd1, %fd1"]
    good += ["cvt.rn.f64.s32 %fd1, %r1", "cvt.s64.s32 %rd1, %r1"]
    found = violations(".visible .entry mine(\n" + "".join(f"\t{line};\n" for line in good + bad))
    assert [(one[0], one[2]) for one in found] == [("mine", line.removeprefix("@%p1 ")) for line in bad]
