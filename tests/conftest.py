import importlib.util
import json
import os
import re
import signal
from pathlib import Path

import pytest
from gpu_tools import OPENCL_VENDORS
from hypothesis import HealthCheck, settings

import graphmill as gm
from graphmill.cli.main import main

os.environ.setdefault("GRAPHMILL_CACHE_DIR", str(Path(__file__).parent.parent / "build" / "cache"))
os.environ["GRAPHMILL_MIRROR"] = "none"  # no test may download
os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "AWS_EC2_METADATA_DISABLED": "true"}  # nor leave this machine
os.environ.pop("GRAPHMILL_DATA", None)
if OPENCL_VENDORS.is_dir():
    os.environ.setdefault("OCL_ICD_VENDORS", str(OPENCL_VENDORS))
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores Ctrl-C in what it starts with &

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold a time stamp, and every worker must collect the same names."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """An offline GPU machine has only our wheel, so there a file that needs another package is skipped."""
    report = yield
    missing = re.search(r"No module named '(?!graphmill).*", str(report.longrepr)) if report.failed else None
    if missing and importlib.util.find_spec("duckdb") is None:
        report.outcome, report.longrepr = "skipped", (str(collector.path), 0, missing[0])
    return report


def pytest_runtest_setup(item):
    if item.get_closest_marker("opencl"):
        from devices import need_opencl  # it loads kernels, which must see the variables above

        need_opencl()


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("GRAPHMILL_TEST_DATA")
    if not folder:
        pytest.skip("set GRAPHMILL_TEST_DATA to the folder of real graphs")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def _restore_threads():
    before = gm.get_threads()
    yield
    gm.set_threads(before)


@pytest.fixture(params=[1, 4], ids=lambda count: f"{count}threads")
def threads(request):
    gm.set_threads(request.param)


@pytest.fixture
def file(tmp_path):
    def make(content, name="graph.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return make


@pytest.fixture
def read(file):
    return lambda content, name="graph.txt", **options: gm.read(file(content, name), **options)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        with pytest.raises(SystemExit) as exit_:
            main(line.split() if isinstance(line, str) else line)
        out, err = capsys.readouterr()
        assert exit_.value.code == status, err
        return err if status else json.loads(out) if "--json" in line else out

    return call


@pytest.fixture
def usual_caches(monkeypatch):
    """So that what goes by their sizes is the same on every machine."""
    monkeypatch.setattr("graphmill.operators.caches.cache_sizes", lambda: (1 << 19, 1 << 24))


@pytest.fixture
def always_blocks(monkeypatch):
    """Sums run over a graph's blocks even where the rows would be faster, as they are on a small graph."""
    monkeypatch.setattr("graphmill.operators.blocks.choice.sums_gain", lambda _blocks: True)


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Every few bytes become a block of their own, so that small files cross block boundaries."""
    monkeypatch.setattr("graphmill.io.tables.blocks.BLOCK_BYTES", 7)
