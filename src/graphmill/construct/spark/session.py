"""The Spark session to work in: the caller's if there is one, else our own for as long as it is needed."""

import contextlib
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ...errors import GraphmillError, InputError, MissingExtraError
from ...runtime.allowance import available_cores, total_memory
from ...runtime.extras import require
from ...runtime.phases import notice, phase
from ...runtime.threads import get_threads
from .jobs import explained

_LOCAL = re.compile(r"local(\[(\*|[1-9]\d*)(\s*,\s*\d+)?\])?|local-cluster\[\s*\d+\s*,\s*\d+\s*,\s*\d+\s*\]")
_REMOTE = re.compile(r"yarn|(spark|k8s|mesos)://.+")
_LOOPBACK = "127.0.0.1"
_SECONDS_TO_EXIT = 20
_SMALLEST_HEAP = 512  # MiB; Spark does not start with less


@contextlib.contextmanager
def spark_session(master: str | None = None) -> Iterator[Any]:
    """A `SparkSession`. A job that fails in the block raises a `GraphmillError`: the task's own, if any."""
    pyspark = require("pyspark", "spark")
    from pyspark.sql import SparkSession

    if master is not None and not (_LOCAL.fullmatch(master) or _REMOTE.fullmatch(master)):
        cause = f"{master!r} is no Spark master; give local[N], spark://HOST:PORT, yarn or k8s://URL"
        raise InputError(f"{cause} (Spark Connect is not supported)" if master.startswith("sc://") else cause)
    with contextlib.ExitStack() as stack:
        if pyspark.SparkContext._active_spark_context is None:
            if os.environ.get("SPARK_REMOTE"):
                raise InputError("SPARK_REMOTE asks for Spark Connect, which is not supported; unset it")
            with phase("start Spark"):
                stack.enter_context(_own_context(master))
        spark = SparkSession.builder.getOrCreate()
        if master not in (None, spark.sparkContext.master):
            notice(f"Spark is already running on {spark.sparkContext.master}, so {master} is not used")
        with explained():
            yield spark


@contextlib.contextmanager
def _own_context(master: str | None) -> Iterator[None]:
    from py4j.protocol import Py4JError
    from pyspark import SparkConf, SparkContext

    with contextlib.ExitStack() as stack:
        submitted = "PYSPARK_GATEWAY_PORT" in os.environ
        if not submitted and SparkContext._gateway is None:
            master = master or f"local[{get_threads()}]"
            stack.enter_context(_jvm(master))
        with warnings.catch_warnings():  # the first call into the JVM looks for pandas, which we do not use
            warnings.filterwarnings("ignore", ".*pandas", FutureWarning)
            SparkContext._ensure_initialized()
            conf = SparkConf().setIfMissing("spark.app.name", "graphmill")
        if master and not submitted:
            conf.setMaster(master)
        is_local = _LOCAL.fullmatch(conf.get("spark.master", "local"))
        if is_local:
            for key, value in _ON_THIS_MACHINE.items():
                conf.setIfMissing(key, value)
        python = {"PYSPARK_PYTHON": os.environ.get("PYSPARK_PYTHON", sys.executable)} if is_local else {}
        try:
            with _environment(python), _own_interrupts():
                context = SparkContext(conf=conf)
        except Py4JError as error:
            cause = str(getattr(error, "java_exception", error)).strip().partition("\n")[0]
            raise GraphmillError(f"Spark did not start on {conf.get('spark.master')}: {cause}") from None
        stack.callback(_stop, context)
        yield


_ON_THIS_MACHINE = {
    "spark.driver.host": _LOOPBACK,
    "spark.driver.bindAddress": _LOOPBACK,
    "spark.ui.enabled": "false",
    "spark.locality.wait": "0s",
}


def _stop(context: Any) -> None:
    with contextlib.suppress(Exception):  # a JVM that has died must not hide the reason
        context.stop()


@contextlib.contextmanager
def _jvm(master: str) -> Iterator[None]:
    """A JVM that logs to a file and ends with the block, so no setting of ours outlives it."""
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkException
    from pyspark.find_spark_home import _find_spark_home
    from pyspark.java_gateway import launch_gateway

    _check_java()
    settings, variables = {"spark.master": master, "spark.ui.showConsoleProgress": "false"}, {}
    if _LOCAL.fullmatch(master):
        variables = {"SPARK_LOCAL_IP": _LOOPBACK, "SPARK_LOCAL_HOSTNAME": _LOOPBACK}
    if master.startswith("local-cluster"):  # its workers start executors without Spark's own scripts
        home = _find_spark_home()
        scala = next(Path(home, "jars").glob("spark-core_*.jar")).name.split("_")[1].partition("-")[0]
        variables |= {"SPARK_HOME": home, "SPARK_SCALA_VERSION": scala}
    elif _LOCAL.fullmatch(master):  # the driver is the executor too
        settings["spark.driver.memory"] = f"{_heap_mebibytes(master)}m"
    with _log() as log:
        try:
            with _environment(variables):
                conf = SparkConf(loadDefaults=False).setAll(list(settings.items()))
                gateway = launch_gateway(conf, {"stdout": log, "stderr": log})
        except (RuntimeError, OSError, PySparkException) as error:
            raise GraphmillError(f"Spark did not start: {_first_complaint(log) or error}") from None
        SparkContext._ensure_initialized(gateway=gateway)
        chatter = logging.getLogger("py4j")
        level = chatter.level
        chatter.setLevel(logging.CRITICAL)
        try:
            yield
        finally:
            SparkContext._gateway = SparkContext._jvm = None
            gateway.shutdown()
            gateway.proc.stdin.close()  # its signal to exit
            try:
                gateway.proc.wait(_SECONDS_TO_EXIT)
            except subprocess.TimeoutExpired:
                gateway.proc.kill()
            chatter.setLevel(level)


def _heap_mebibytes(master: str) -> int:
    """At most half of the allowance, since Python's workers and the JVM itself need the rest."""
    named = re.search(r"\d+", master.partition(",")[0])
    tasks = int(named[0]) if named else available_cores() if "*" in master else 1
    return max(min(1024 + 512 * tasks, total_memory() >> 21), _SMALLEST_HEAP)


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if home and not shutil.which("java", path=os.path.join(home, "bin")):
        raise MissingExtraError(f"Spark needs Java, and JAVA_HOME is {home}, which has no bin/java")
    if not home and not shutil.which("java"):
        raise MissingExtraError(
            "Spark needs Java 17, and there is no `java` on the PATH; install it, or set JAVA_HOME"
        )


def _log() -> IO[bytes]:
    path = os.environ.get("GRAPHMILL_SPARK_LOG")
    try:
        return open(path, "w+b") if path else tempfile.TemporaryFile()
    except OSError as error:
        raise InputError(f"cannot write GRAPHMILL_SPARK_LOG, {path}: {error.strerror}") from None


def _first_complaint(log: IO[bytes]) -> str:
    log.seek(0)
    lines = [line.strip() for line in log.read().decode(errors="replace").splitlines() if line.strip()]
    if any("UnsupportedClassVersionError" in line for line in lines):
        return "this Java is too old for this pyspark; install Java 17"
    return next((line for line in lines if re.search("Error|Exception", line)), lines[-1] if lines else "")


@contextlib.contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    """pyspark takes these settings from the environment only."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


@contextlib.contextmanager
def _own_interrupts() -> Iterator[None]:
    """A new context takes over Ctrl-C for good, with a handler that fails once it has stopped."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
