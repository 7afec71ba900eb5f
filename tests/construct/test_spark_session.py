"""Starting and stopping Spark, each time in a process of its own."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from construct.built_graph import Built, csv_data, edge_entry, process, write_inputs
from spark_cluster import environment

SPARK_FLAGS = ("--engine", "spark", "--reverse-edges")
SUBMITTED = "from graphmill.cli.main import main\n\nmain()\n"  # the script in docs/spark.md
# Its one task waits for ever, once it has said so.
STUCK = """
import pathlib, time
from graphmill.construct import parts
parts._WritePart = lambda *_: lambda *_: (pathlib.Path("started").touch(), time.sleep(600))
"""


@pytest.fixture
def source(tmp_path):
    edges = [edge_entry("user:buys:item", csv_data("buys.csv"))]
    return write_inputs(tmp_path / "in", {"buys.csv": "src,dst\nb,1\na,2\n"}, edges=edges)


@pytest.fixture
def launch(source, tmp_path):
    def start(*program, **variables):
        variables = os.environ | environment(tmp_path / "in") | variables
        arguments = [*program, "build", "in/config.json", "-o", "out", *SPARK_FLAGS]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(arguments, cwd=tmp_path, env=variables, process_group=0, **pipes))
        return started[-1]

    started = []
    yield start
    for child in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)


def children(pid):
    return [
        int(one) for path in Path(f"/proc/{pid}/task").glob("*/children") for one in path.read_text().split()
    ]


def listening_addresses(pid):
    """Of that process, in the kernel's hexadecimal."""
    sockets = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            sockets.add(os.readlink(link))
    rows = [line.split() for path in Path("/proc/net").glob("tcp*") for line in path.read_text().splitlines()]
    return [row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


def test_without_pyspark_the_extra_is_named(source, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    assert "graphmill[spark]" in process(source, tmp_path / "out", engine="spark", status=2)[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variables", "flags", "cause"),
    [
        ({"PATH": "", "JAVA_HOME": ""}, [], "no `java` on the PATH"),
        ({"JAVA_HOME": "/no/such/jdk"}, [], "JAVA_HOME is /no/such/jdk"),
        ({"PYSPARK_SUBMIT_ARGS": "--no-such-flag pyspark-shell"}, [], "--no-such-flag"),
        ({}, ["--master", "local[many]"], "is no Spark master"),
        ({}, ["--master", "sc://127.0.0.1"], "Spark Connect is not supported"),
    ],
    ids=["no java", "wrong JAVA_HOME", "refused by Spark", "wrong master", "Spark Connect"],
)
def test_spark_that_cannot_start_says_why(source, tmp_path, monkeypatch, variables, flags, cause):
    for name, value in (environment(source) | variables).items():
        monkeypatch.setenv(name, value)
    assert cause in process(source, tmp_path / "out", *flags, engine="spark", status=2)[1]
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_under_spark_submit(launch, tmp_path):
    import pyspark

    (tmp_path / "run.py").write_text(SUBMITTED)
    submit = Path(pyspark.__file__).parent / "bin" / "spark-submit"
    child = launch(submit, "--master", "local[3]", "run.py", PYSPARK_PYTHON=sys.executable)
    output = "".join(child.communicate(timeout=300))
    assert child.returncode == 0, output
    assert "Traceback" not in output
    assert Built(tmp_path / "out").edges("item:buys-rev:user") == [("1", "b"), ("2", "a")]


@pytest.mark.slow
def test_our_own_spark_is_quiet_stays_on_loopback_and_ends_with_ctrl_c(launch, tmp_path):
    child = launch(sys.executable, "-c", STUCK + SUBMITTED)
    deadline = time.monotonic() + 300
    while not (tmp_path / "started").exists():
        assert child.poll() is None and time.monotonic() < deadline, child.stderr.read()
        time.sleep(0.1)
    (jvm,) = children(child.pid)
    addresses = listening_addresses(jvm)
    assert addresses and all(address.endswith("0100007F") for address in addresses)

    os.killpg(child.pid, signal.SIGINT)  # as a terminal does
    output, errors = child.communicate(timeout=120)
    assert (child.returncode, output) == (130, "")
    assert len([line for line in errors.splitlines() if line and not line.startswith("[")]) <= 1, errors
    assert not Path(f"/proc/{jvm}").exists()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "started"]
