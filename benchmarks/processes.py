"""A whole Python process's time and peak memory."""

import json
import subprocess
import sys
from typing import NamedTuple

# A child inherits its parent's peak memory, so a small process stands between.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)
"""


class Process(NamedTuple):
    seconds: float
    peak: int  # resident bytes
    output: str

    @property
    def report(self):
        return json.loads(self.output)

    @property
    def working_seconds(self):
        """Without start-up and compilation."""
        return sum(
            one["seconds"] for one in self.report["phases"] if one["name"] not in ("start-up", "compile")
        )


def run_python(*arguments):
    command = [sys.executable, "-S", "-c", _METER, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    seconds, peak = done.stderr.split()[-2:]
    return Process(float(seconds), int(peak), done.stdout)


def run_command(*arguments):
    return run_python("-m", "graphmill", *arguments, "--json")
