import pytest
from support import run_python

# The other thread is held where a first call spends its time, so that the fork meets it there.
PROGRAM = """
import multiprocessing, sys, threading, time
import graphmill as gm

inside = threading.Event()

def linger():
    if not inside.is_set():
        inside.set()
        time.sleep(0.5)

def call():
    assert gm.bfs(gm.grid(3), 0).max() == 4

{hold}

thread = threading.Thread(target=call)
thread.start()
assert inside.wait(100)
child = multiprocessing.get_context("fork").Process(target=call, daemon=True)
child.start()
child.join(100)
thread.join()
sys.exit(child.exitcode != 0)
"""
IMPORTING = """
from importlib.machinery import PathFinder
class Finder:
    def find_spec(self, name, *_):
        if name == "graphmill.analytics.paths.bfs":
            spec = PathFinder.find_spec(name, *_)
            run = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (linger(), run(module))
            return spec
sys.meta_path.insert(0, Finder())
"""
COMPILING = """
from graphmill.runtime.cache import KernelCache
load = KernelCache.load_overload
KernelCache.load_overload = lambda *args: (linger(), load(*args))[1]
"""
CACHING = """
from graphmill.runtime.jit import Compiled
find = Compiled.fingerprint.func
Compiled.fingerprint.func = lambda self: (linger(), find(self))[1]
def call():
    assert Compiled(lambda: 0).fingerprint
"""


@pytest.mark.parametrize("hold", [IMPORTING, COMPILING, CACHING], ids=["importing", "compiling", "caching"])
def test_a_child_that_is_forked_during_a_first_call_finishes(hold):
    done = run_python("-W", "ignore::DeprecationWarning", "-c", PROGRAM.format(hold=hold))
    assert (done.returncode, done.stderr) == (0, "")
