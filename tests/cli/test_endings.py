"""A command that is ended from outside leaves no process and no file."""

import contextlib
import os
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest


def until(condition):
    for _ in range(6000):
        with contextlib.suppress(psutil.Error):
            if found := condition():
                return found
        time.sleep(0.02)
    pytest.fail("it never happened")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def generous_limit():
    resource.setrlimit(resource.RLIMIT_AS, (16 << 30,) * 2)


@pytest.mark.parametrize(
    ("number", "limit"),
    [
        (signal.SIGTERM, None),
        (signal.SIGKILL, None),
        (signal.SIGTERM, generous_limit),
        (signal.SIGKILL, generous_limit),
    ],
)
def test_metis_ends_with_the_command(tmp_path, number, limit):
    def metis():
        children = psutil.Process(command.pid).children(recursive=True)
        return next(
            (one for one in children if "pymetis" in str(one.memory_maps()) and "-P" in one.cmdline()), None
        )

    line = [sys.executable, "-m", "graphmill", "partition", "kron:15", "--method", "metis", "--parts", "64"]
    command = subprocess.Popen([*line, "-o", "parts"], cwd=tmp_path, preexec_fn=limit, stderr=subprocess.PIPE)
    child = until(metis)
    child.suspend()  # or it could end by finishing
    try:
        command.send_signal(number)
        said = command.communicate(timeout=100)[1]
        until(lambda: has_ended(child))
    finally:
        with contextlib.suppress(psutil.Error):
            child.kill()
    assert command.returncode in (-number, 130) and b"Traceback" not in said
    assert number == signal.SIGKILL or os.listdir(tmp_path) == []
