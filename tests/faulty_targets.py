"""Targets for the fuzzer that fail on every damaged input, each in its own way."""

import ctypes
import resource
import threading
from types import SimpleNamespace

import graphmill as gm

VALID = b"1 2\n2 3\n"


def _crash():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)


def _refuse():
    raise gm.InputError("it is damaged")


def _target(fault, valid=VALID):
    def use(path):
        return path.read_bytes() == valid or fault()

    return SimpleNamespace(samples=lambda: [{"input": VALID}], use=use, damaged=slice(None))


TARGETS = {
    "refused": _target(_refuse),
    "exception": _target(lambda: 1 / 0),
    "crash": _target(_crash),
    "hang": _target(threading.Event().wait),
    "memory": _target(lambda: b"x" * (600 << 20)),
    "bad-sample": _target(_refuse, valid=None),
}
