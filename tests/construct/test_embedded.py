"""The DuckDB engine."""

import os
import signal
import threading

import pytest
from construct.engine_contract import EngineContract

from graphmill.construct.embedded.engine import open_engine
from graphmill.errors import LimitError


@pytest.fixture(scope="module", params=[1, 3], ids=lambda count: f"{count}threads")
def engine(request, tmp_path_factory):
    with open_engine(tmp_path_factory.mktemp("scratch"), request.param) as engine:
        yield engine


class TestContract(EngineContract):
    pass


def test_no_extension_is_ever_fetched(engine):
    settings = "current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions')"
    (row,) = engine.tools.database.query(f"SELECT {settings}", {}, lambda rows: next(rows).to_pylist())
    assert list(row.values()) == [False, False]


def test_ctrl_c_stops_a_query_that_would_not_end(tmp_path):
    timer = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])
    with open_engine(tmp_path, 2) as engine, pytest.raises(KeyboardInterrupt):
        timer.start()
        engine.tools.database.query("SELECT sum(hash(range)) FROM range(10000000000000)", {}, list)


def test_running_out_of_memory_is_explained(tmp_path):
    with open_engine(tmp_path, 1) as engine, pytest.raises(LimitError, match="raise the memory limit"):
        engine.tools.database._connection.execute("SET memory_limit = '8MB'")
        engine.tools.database.query("SELECT list(range) FROM range(10000000)", {}, list)
