"""PyTorch, set up to follow graphmill's settings."""

import gc
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import torch
from torch.nn import functional

from ..runtime.threads import get_threads


@contextmanager
def equal_threads(count: int | None = None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count or get_threads())
    try:
        yield
    finally:
        torch.set_num_threads(before)


def activation(name: str) -> Callable[[Any], Any]:
    """PyTorch has graphmill's activations under the same names."""
    return (lambda x: x) if name == "none" else getattr(functional, name)


def shared_tensor(array: Any) -> torch.Tensor:
    """Over the array's own memory, which the caller must not write to."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(array)


@contextmanager
def with_gradients() -> Iterator[None]:
    """Whatever mode the caller's own PyTorch code left on."""
    with torch.inference_mode(False), torch.enable_grad():
        yield


def tensor_peak(work: Callable[[], object]) -> int:
    """The most bytes that tensors made by `work` hold at once."""
    gc.collect()  # or the profiler would see older tensors freed
    with torch.autograd.profiler.profile(profile_memory=True) as profiler:
        work()
    events: Any = profiler.kineto_results
    changes = sorted((one.start_ns(), one.nbytes()) for one in events.events() if one.name() == "[memory]")
    return max(accumulate((change for _, change in changes), initial=0))
