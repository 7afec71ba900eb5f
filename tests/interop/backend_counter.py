"""A pytest plugin for NetworkX's own tests: counts the calls that graphmill's algorithms answered.

With fallback on, a test passes even if every call was declined. So a call counts as "ran" only if it
asked for a graphmill Graph and returned.
"""

import json
import os
from collections import Counter
from pathlib import Path

from graphmill.interop.networkx_backend import interface
from graphmill.interop.networkx_backend.converted import Converted
from graphmill.interop.networkx_backend.info import MODULE_OF

counts = {name: Counter(ran=0, raised=0, declined=0) for name in MODULE_OF}
asked = Counter()


def counted(name, function):
    def call(*args, **kwargs):
        before = asked["graphs"]
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            counts[name]["declined" if isinstance(error, NotImplementedError) else "raised"] += 1
            raise
        counts[name]["ran"] += asked["graphs"] > before
        return result

    return call


def noted(method):
    def call(*args, **kwargs):
        asked["graphs"] += 1
        return method(*args, **kwargs)

    return call


def pytest_configure():
    Converted.build, Converted._built = noted(Converted.build), noted(Converted._built)
    for name in MODULE_OF:
        setattr(interface, name, counted(name, getattr(interface, name)))


def pytest_unconfigure():
    Path(os.environ["BACKEND_COUNTS"]).write_text(json.dumps(counts))
