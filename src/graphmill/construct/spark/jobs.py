"""Running a Spark job: with progress, cancelled by Ctrl-C, and failing with a message."""

import contextlib
import re
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import Future, wait
from typing import Any

from ... import errors
from ...errors import GraphmillError
from ...runtime.phases import progress

_SECONDS_BETWEEN_LOOKS = 0.5
# A task's exception reaches the driver only as the text of its traceback, followed by the JVM's.
_OURS = re.compile(r"^graphmill\.errors\.(\w+): (.*?)(?=\n\n|\n\tat |\Z)", re.MULTILINE | re.DOTALL)
_PYTHONS = re.compile(r"^[\w.]*(?:Error|Exception|Invalid)\b.*", re.MULTILINE)
_MISSING = re.compile(r"No module named '(graphmill|pyarrow|numpy|duckdb|pydantic)\b")


def collect(rdd: Any) -> list[Any]:
    """`rdd.collect()`, for small results. Only this job is cancelled, not others of the same session."""
    from pyspark import InheritableThread

    context, group = rdd.context, f"graphmill-{uuid.uuid4().hex}"
    result: Future[list[Any]] = Future()

    def run() -> None:
        try:
            context.setJobGroup(group, "graphmill", interruptOnCancel=True)
            result.set_result(rdd.collect())
        except BaseException as error:
            result.set_exception(error)

    # On a thread of its own, since Ctrl-C in the middle of a call would break the connection to the JVM.
    worker: threading.Thread = InheritableThread(run, daemon=True)
    try:
        worker.start()
        while not wait([result], _SECONDS_BETWEEN_LOOKS).done:
            progress(_tasks_done(context, group))
    except BaseException:
        while worker.is_alive():  # again and again, as the job may not have been submitted yet
            context.cancelJobGroup(group)
            worker.join(_SECONDS_BETWEEN_LOOKS)
        raise
    with explained():
        return result.result()


def _tasks_done(context: Any, group: str) -> str:
    tracker = context.statusTracker()
    jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(group)))
    active = {stage for job in jobs for stage in job.stageIds} & set(tracker.getActiveStageIds())
    stages = list(filter(None, map(tracker.getStageInfo, active)))
    if not stages:
        return ""
    if not any(stage.numActiveTasks or stage.numCompletedTasks for stage in stages):
        return "waiting for Spark's executors"
    return f"{sum(one.numCompletedTasks for one in stages)} of {sum(one.numTasks for one in stages)} tasks"


@contextlib.contextmanager
def explained() -> Iterator[None]:
    from py4j.protocol import Py4JJavaError, Py4JNetworkError
    from pyspark.errors import PythonException

    try:
        yield
    except (Py4JJavaError, PythonException) as error:
        raise _failure(str(error)) from None
    except Py4JNetworkError:
        raise GraphmillError("Spark's driver has stopped; set GRAPHMILL_SPARK_LOG=FILE to see why") from None


def _failure(text: str) -> GraphmillError:
    if ours := _OURS.search(text):
        return getattr(errors, ours[1], GraphmillError)(ours[2].strip())
    if missing := _MISSING.search(text):
        return errors.MissingExtraError(
            f"Spark's executors cannot import {missing[1]}; install graphmill on every machine, "
            "and name that Python in PYSPARK_PYTHON"
        )
    lines = text.strip().splitlines()
    cause = _PYTHONS.search(text)
    return GraphmillError(
        f"a Spark job failed: {cause[0] if cause else ' '.join(lines[1:2] or lines).lstrip(': ')}"
    )
