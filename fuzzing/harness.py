"""Run cases in a worker process, and keep those that crash it, hang it, exhaust its memory or raise."""

import collections
import json
import math
import os
import re
import select
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

_PREPARING_SECONDS = 600  # kernels may have to be compiled
_GLANCE_SECONDS = 0.02
_LOST_SECONDS = 1.0  # charged for a case that ends the worker, so that a run of such cases ends too


@dataclass
class Failure:
    kind: str  # exception, crash, hang or memory
    place: str
    saved: Path


@dataclass
class Result:
    seconds: float = 0.0
    counts: collections.Counter = field(default_factory=collections.Counter)
    failures: list[Failure] = field(default_factory=list)  # the first at each place


class Fuzzer:
    """`module` has the TARGETS. One worker serves them all, until a case ends it."""

    def __init__(self, failures, module="fuzzing.targets", case_seconds=30.0, memory=1536 << 20):
        self._failures, self._module = Path(failures), module
        self._case_seconds, self._memory = case_seconds, memory
        self._process, self._prepared = None, set()

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="graphmill-fuzzing-"))
        return self

    def __exit__(self, *_error):
        self._stop()
        shutil.rmtree(self._folder)

    def _start(self):
        paths = [str(Path(__file__).parent.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        settings = {"PYTHONPATH": os.pathsep.join(paths), "GRAPHMILL_MIRROR": "none", "TMPDIR": self._folder}
        with (self._folder / "log").open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-X", "faulthandler", "-m", "fuzzing.worker", self._module, self._folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | settings,
            )

    def _stop(self):
        if self._process:
            self._process.kill()
            self._process.communicate()
        self._process, self._prepared = None, set()

    def _peak_bytes(self):
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self._process.pid}/status").read_text())
        return int(found[1]) << 10 if found else 0

    def _lost(self, kind, place):
        self._stop()
        return {"kind": kind, "place": place, "detail": (self._folder / "log").read_text(errors="replace")}

    def _ask(self, name, seed, seconds):
        if self._process is None:
            self._start()
        os.write(self._process.stdin.fileno(), json.dumps([name, seed]).encode() + b"\n")
        for _ in range(math.ceil(seconds / _GLANCE_SECONDS)):  # not the clock: a suspended run is no hang
            has_answer = select.select([self._process.stdout], [], [], _GLANCE_SECONDS)[0]
            if self._peak_bytes() > self._memory:
                return self._lost("memory", f"over {self._memory >> 20} MiB")
            if has_answer:
                line = self._process.stdout.readline()
                return json.loads(line) if line else self._lost("crash", f"status {self._process.wait()}")
        return self._lost("hang", f"over {seconds:g} s")

    def _prepare(self, name):
        if name not in self._prepared:
            outcome = self._ask(name, None, _PREPARING_SECONDS)
            if outcome["kind"] != "accepted":
                raise RuntimeError(
                    f"{name}: an undamaged sample failed: {outcome['place']}\n{outcome['detail']}"
                )
            self._prepared.add(name)

    def _save(self, case, outcome):
        saved = self._failures / case
        shutil.rmtree(saved, ignore_errors=True)
        shutil.copytree(self._folder / "case", saved / "input")
        (saved / "failure.txt").write_text("{kind}: {place}\n{detail}".format(**outcome), errors="replace")
        return Failure(outcome["kind"], outcome["place"], saved)

    def run(self, name, seed=0, seconds=math.inf, cases=math.inf, first=0):
        """A case depends only on the target, the seed and its number.

        `seconds` is the cases' processor time, so a busy machine makes a run longer and not thinner.
        """
        result = Result()
        while result.seconds < seconds and result.counts.total() < cases:
            self._prepare(name)
            case = f"{name}-{seed}-{first + result.counts.total()}"
            outcome = self._ask(name, case, self._case_seconds)
            result.seconds += outcome.get("seconds", _LOST_SECONDS)
            result.counts[outcome["kind"]] += 1
            if "place" in outcome and all(outcome["place"] != known.place for known in result.failures):
                result.failures.append(self._save(case, outcome))
        return result
