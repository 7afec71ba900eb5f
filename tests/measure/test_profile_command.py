"""`graphmill profile`. No real profiler runs here: stand-ins record their arguments and write fixtures."""

import gzip
import json
import os
import sys
from pathlib import Path

import pytest
from pytest import approx

import graphmill as gm
from graphmill.cli.main import main
from graphmill.measure.profiles import bandwidth, nsight, running

FIXTURES = Path(__file__).parent.parent / "fixtures" / "profiles"
STAND_IN = """#!{python}
import json, pathlib, shutil, subprocess, sys
words, fixtures = sys.argv[1:], pathlib.Path({fixtures!r})
with open({calls!r}, "a") as calls:
    print(json.dumps(words), file=calls)
after = lambda flag: words[words.index(flag) + 1]
{body}
"""
NCU = 'shutil.copy(fixtures / "ncu-raw.csv", after("--log-file"))'
NCU_THAT_RUNS = f'{NCU}; sys.exit(subprocess.call(words[words.index("--metrics") + 2 :]))'
ROCPROF = """
if words == ["-L"]:
    sys.exit(print("Name: SQ_INSTS_VALU Name: GL2C_HIT_sum Name: OccupancyPercent"))
shutil.copy(after("-i"), "asked.txt")
shutil.copytree(fixtures / "rocprofv3", after("-d"))
"""


@pytest.fixture
def profile(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, *words, status=0):
        with pytest.raises(SystemExit) as exit_:
            main(["profile", *line.split(), *map(str, words)])
        out, err = capsys.readouterr()
        assert exit_.value.code == status, err
        if status:
            assert not out and err.count("graphmill: error:") == 1
        return err if status else json.loads(out) if "--json" in line else out

    return call


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a script on an otherwise empty PATH, and returns a function that lists its calls."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def make(name, body):
        calls = folder / f"{name}.calls"
        script = STAND_IN.format(python=sys.executable, fixtures=str(FIXTURES), calls=str(calls), body=body)
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
        return lambda: [json.loads(line) for line in calls.read_text().splitlines()] if calls.exists() else []

    return make


def test_profiler_and_simulator_stand_side_by_side(profile):
    text = profile("--launches", FIXTURES / "ncu-raw.csv", FIXTURES / "gpgpusim.txt")
    rows = [line.split() for line in text.splitlines()]
    assert ["Nsight", "Compute", "GPGPU-Sim"] * 2 in rows
    assert ["L2", "0.0%", "50.0%", "12.5%", "90.0%"] in rows
    assert ["DRAM", "unavailable", "0.0%", "unavailable", "5.0%"] in rows
    assert "launch 2" in text


def test_json_has_null_for_what_a_tool_lacks(profile):
    profiles = profile("--json", FIXTURES / "rocprofv3", FIXTURES / "gpgpusim.txt")["profiles"]
    amd, simulated = (one["kernels"][0] for one in profiles)
    assert amd["name"] == simulated["name"] and amd["symbol"] != simulated["symbol"]
    assert (amd["l1_hit_rate"], simulated["l1_hit_rate"], amd["launches"]) == (None, approx(0.18), [])
    (each,) = profile("--json --launches", FIXTURES / "rocprofv3")["profiles"][0]["kernels"]
    assert [launch["occupancy"] for launch in each["launches"]] == [0.8, 0.4]


def test_a_kernels_name_cannot_drive_the_terminal(profile, file):
    assert "\x1b" not in profile("", file("Index,KernelName,BeginNs,EndNs\n0,k\x1b[2J,1,2\n"))


def test_a_program_runs_under_a_stand_in_for_ncu(profile, stand_in):
    stand_in("ncu", NCU_THAT_RUNS)
    program_calls = stand_in("my program", "")
    report = profile("--device cuda --json -o raw.csv.gz", "bin/my program", "--size", "$(id); x", "--", "-o")
    assert program_calls() == [["--size", "$(id); x", "-o"]]
    assert [kernel["calls"] for kernel in report["profiles"][0]["kernels"]] == [1, 2]
    assert gzip.decompress(Path("raw.csv.gz").read_bytes()) == (FIXTURES / "ncu-raw.csv").read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        "--json --device cuda infer gcn kron:4 --hidden 4",
        "infer gcn kron:4 --hidden 4 --device=cuda --json",
        "infer --tool ncu gcn --json kron:4 --hidden 4",
    ],
    ids=["first", "last", "between"],
)
def test_flags_work_anywhere_with_a_stand_in_for_ncu(profile, stand_in, line):
    calls = stand_in("ncu", NCU)
    assert profile(line)["profiles"][0]["tool"] == "Nsight Compute"
    (words,) = calls()
    assert words[:5] == ["--csv", "--page", "raw", "--print-units", "base"]
    assert words[words.index("--metrics") + 1 :] == [
        *(",".join(nsight.METRICS), sys.executable, "-P", "-m", "graphmill"),
        *("infer", "--device", "cuda", "gcn", "kron:4", "--hidden", "4"),
    ]


def test_a_config_file_chooses_a_stand_in_for_rocprofv3(profile, stand_in, file):
    calls = stand_in("rocprofv3", ROCPROF)
    config = file('[infer]\ndevice = "hip"\n', "gpu.toml")
    (collected,) = profile(f"infer gcn kron:4 --config {config} --json -o raw.csv")["profiles"]
    assert calls()[1][-6:] == ["graphmill", "infer", "--config", str(config), "gcn", "kron:4"]
    assert Path("asked.txt").read_text() == "pmc: SQ_INSTS_VALU GL2C_HIT_sum\npmc: OccupancyPercent\n"
    assert collected == profile("raw.csv --json")["profiles"][0]
    assert (collected["kernels"][0]["calls"], collected["kernels"][0]["occupancy"]) == (2, approx(0.5))


def test_a_report_is_exported_by_a_stand_in_for_ncu(profile, stand_in, file):
    report = file(b"NVR\0 and the rest", "saved")
    assert "ncu is not on the PATH" in profile("", report, status=2)
    stand_in("ncu", 'print(open(after("--import")).read()[:3], (fixtures / "ncu-raw.csv").read_text())')
    (exported,) = profile("--json", report)["profiles"]
    assert (exported["files"], len(exported["kernels"])) == ([str(report)], 2)


@pytest.mark.parametrize(
    ("tool", "body", "message"),
    [
        ("ncu", None, "ncu is not on the PATH"),
        ("rocprofv3", None, "rocprofv3 is not on the PATH"),
        ("ncu", 'open(after("--log-file"), "w").write("==ERROR== ERR_NVGPUCTRPERM")', "no permission"),
        ("rocprofv3", 'sys.exit("Unable to open /dev/kfd read-write: Permission denied")', "no permission"),
        (
            "ncu",
            'sys.exit("==ERROR== Nsight Compute failed to connect to the CUDA driver")',
            "no NVIDIA driver",
        ),
        ("ncu", 'sys.exit("==ERROR== Failed to find metric x")', "ncu failed: Failed to find metric x"),
        ("ncu", f'{NCU}; sys.exit("graphmill: error: no such graph")', "the workload failed: no such graph"),
        ("ncu", NCU_THAT_RUNS, "with status 1: 3 values differ"),
        ("rocprofv3", "", "saw no kernel"),
    ],
)
def test_a_stand_ins_failure_is_one_error_and_loses_nothing(profile, stand_in, file, tool, body, message):
    stand_in("program", 'sys.exit("3 values differ")')
    if body is not None:
        stand_in(tool, body)
    earlier = file("earlier", "raw.csv")
    assert message in profile(f"--tool {tool} -o raw.csv program", status=2)
    assert earlier.read_text() == "earlier"


def test_mistakes_are_named_before_anything_runs(profile, stand_in, file):
    calls = [stand_in("ncu", NCU), stand_in("program", "")]
    file("1 2\n", "edges.txt")
    for line, message in {
        "infer gcn edges.txt --device cuda -o edges.txt": "is an input",
        "--device cuda bin/program -o bin/program": "is an input",
        "infer gcn kron:4 --device cuda --hiden 4": "--hiden",
        "infer gcn kron:4 --device hip --tool ncu": "ncu profiles --device cuda",
        "infer gcn kron:4 -o out.csv": "use --output",
        "--device opencl program": "needs --device cuda or hip",
        "bin/program": "add --device cuda",
        "gcn edges.txt --mode mp": "as in: graphmill profile infer gcn GRAPH",
        "pagerank edges.txt --device cuda": "a workload starts with run or infer",
        "lost.csv edges.txt": "lost.csv: there is no such file\n",
        "edges.txt --jsno": "no such option --jsno",
        "edges.txt -o raw.csv": "only read",
    }.items():
        assert message in profile(line, status=2), line
    assert [listed() for listed in calls] == [[], []]


def test_saved_output_is_never_run_even_if_it_may_be(profile, file):
    saved = file((FIXTURES / "ncu-raw.csv").read_bytes(), "raw.csv")
    saved.chmod(0o755)
    assert "scatter_add" in profile("--device cuda", saved)


def test_the_meters_zero_is_unknown(monkeypatch):
    monkeypatch.setattr(bandwidth, "triad_bandwidth", lambda: 1000.0)
    work = [("sum", 2, 3.0, 1500, 7), ("sort", 1, 1.0, 0, 0)]
    kernels = [
        dict(zip(("name", "calls", "seconds", "bytes", "operations"), one, strict=True)) for one in work
    ]
    summed, sorted_ = running.metered_profile({"kernels": kernels}, "cpu").kernels
    assert (summed.calls, summed.time_share, summed.bandwidth_share) == (2, 0.75, 0.5)
    assert (sorted_.bandwidth_share, sorted_.counts["bytes"], sorted_.counts["operations"]) == (None,) * 3


def test_an_algorithm_without_a_meter_is_timed_whole(monkeypatch):
    monkeypatch.setattr(bandwidth, "triad_bandwidth", lambda: 1000.0)
    report = {"algorithm": "max-flow", "runs": [{"run_seconds": [1.0, 2.0]}, {"run_seconds": [4.0]}]}
    (whole,) = running.metered_profile(report, "cpu").kernels
    assert (whole.name, whole.calls, whole.seconds, whole.bandwidth_share) == ("max-flow", 3, 7, None)


def test_infer_on_the_cpu(profile):
    report = profile("infer gcn kron:6 --threads 1 --json --output out.csv")
    (metered,) = report["profiles"]
    assert gm.get_threads() == 1 and os.path.exists("out.csv") and report["graph"]["vertices"] == 64
    assert sum(kernel["time_share"] for kernel in metered["kernels"]) == approx(1)
    rates = {one["name"]: one["bytes"] / one["seconds"] for one in report["kernels"] if one["bytes"]}
    shares = {one["name"]: one["bandwidth_share"] for one in metered["kernels"] if one["bandwidth_share"]}
    assert rates and shares == approx({name: rate / metered["bandwidth"] for name, rate in rates.items()})


def test_run_on_the_cpu(profile):
    (metered,) = profile("run bfs grid:8 --source 0 --json")["profiles"]
    assert any(kernel["counts"]["bytes"] and kernel["bandwidth_share"] for kernel in metered["kernels"])
    assert "of bandwidth" in profile("run bfs grid:8 --source 0")
    assert "unknown algorithm" in profile("run bsf grid:8", status=2)


@pytest.mark.slow
@pytest.mark.parametrize("workload", ["run bfs grid:8 --source 0", "infer gcn kron:6"])
@pytest.mark.opencl
def test_opencl_kernels_are_timed_by_events(profile, workload):
    (metered,) = profile(f"{workload} --device opencl --json")["profiles"]
    assert metered["bandwidth"] > 0 and sum(one["time_share"] for one in metered["kernels"]) == approx(1)
