"""The process that makes and runs cases. It answers each line of its input with one of JSON."""

import contextlib
import importlib
import json
import logging
import os
import shutil
import sys
import tempfile
import time
import traceback
from pathlib import Path
from random import Random

import graphmill as gm
from graphmill.runtime import memory

from .containers import damage

# graphmill refuses what would not fit the machine. On a small one, all that it accepts is quick.
_MACHINE_BYTES = 256 << 20


def write_case(folder, files):
    """The path to open. A first name of "." stands for the folder itself."""
    shutil.rmtree(folder, ignore_errors=True)
    for name, content in files.items():
        if name != ".":
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    return folder / next(iter(files))


def damaged(samples, which, seed):
    random = Random(seed)
    files = dict(random.choice(samples))
    names = [name for name in files if name != "."][which]
    names += [name for name in names if name.endswith(".json")] * (len(names) // 3)  # they hold the most
    for _ in range(random.choice([1, 1, 1, 1, 2, 2, 3, 6])):
        name = random.choice(names)
        files[name] = damage(random, files[name])
    return files


def samples_of(target):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return target.samples()


def _outcome(work, refusals=gm.GraphmillError):
    try:
        work()
    except refusals:
        return {"kind": "refused"}
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if frame.filename.startswith(gm.__path__[0])]
        last = (ours or frames)[-1]
        place = f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}"
        return {"kind": "exception", "place": place, "detail": traceback.format_exc()}
    return {"kind": "accepted"}


def serve(module, folder):
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    logging.disable()
    os.environ.setdefault("GRAPHMILL_CHECK_BOUNDS", "1")  # a read outside an array seldom crashes by itself
    limit = folder / "memory.max"
    limit.write_text(str(_MACHINE_BYTES))
    memory._CONTAINER_LIMITS = (str(limit),)
    gm.set_threads(1)
    targets, samples = importlib.import_module(module).TARGETS, {}

    def prepare(name):
        samples[name] = samples_of(targets[name])
        for sample in samples[name]:
            targets[name].use(write_case(folder / "case", sample))

    def answer(name, seed):
        if seed is None:
            return _outcome(lambda: prepare(name), refusals=())
        path = write_case(folder / "case", damaged(samples[name], targets[name].damaged, seed))
        return _outcome(lambda: targets[name].use(path))

    for line in sys.stdin:
        start = time.process_time()
        outcome = answer(*json.loads(line))
        print(json.dumps(outcome | {"seconds": time.process_time() - start}), file=answers, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], Path(sys.argv[2]))
