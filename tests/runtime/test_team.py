import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graphmill as gm
from graphmill.runtime import atomic
from graphmill.runtime.intrinsics import load_shared
from graphmill.runtime.parallel import parallel


@parallel
def count_visits(start, stop, visits):
    for index in range(start, stop):
        atomic.add(visits, index, 1)


@parallel
def meet(start, stop, arrived, met):
    atomic.add(arrived, 0, 1)
    for _ in range(2**33):
        if load_shared(arrived, 0) == len(met):
            met[start] = True
            return


def each_index_once(size=5000, grain=7):
    visits = np.zeros(size, np.int64)
    count_visits(size, visits, grain=grain)
    return bool((visits == 1).all())


@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_each_index_runs_once_at_any_team_size(count):
    gm.set_threads(count)
    assert all(
        each_index_once(size, grain) for size in (0, 1, 7, 8, 5000) for grain in (1, 7) for _ in range(50)
    )


def test_chunks_really_run_at_once_even_after_the_workers_slept():
    gm.set_threads(3)
    for pause in (0, 0.2):
        time.sleep(pause)
        met = np.zeros(3, bool)
        meet(3, np.zeros(1, np.int64), met, grain=1)
        assert met.all()


def test_several_python_threads_may_call_kernels():
    gm.set_threads(3)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: each_index_once(), range(400)))


def seeded_ranks(threads):
    gm.set_threads(threads)
    return gm.pagerank(gm.prepare(gm.kronecker(12, seed=3), "reorder:random")).tobytes()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_workers_finish_and_agree_after_a_parallel_kernel():
    expected = seeded_ranks(2)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(seeded_ranks, [1, 2, 8]).get(timeout=120) == [expected] * 3


@pytest.mark.parametrize("count", [0, -1, 1.5, "2", True, 10**6])
def test_a_bad_thread_count_is_refused(count):
    with pytest.raises(gm.InputError, match="threads must be a whole number"):
        gm.set_threads(count)
