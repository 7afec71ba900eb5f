"""A framework's time by kernel, from PyTorch's profiler, under gSuite's names."""

import re
import time
import warnings
from typing import Any

from torch.profiler import ProfilerActivity, profile

from ...runtime.work import KernelWork, Meter
from .network import Network

OTHER = "other"
# DGL's kernels appear under the names of their autograd functions. Its SDDMM gathers both ends of each edge.
_PATTERNS = {
    "index-select": r"index_select|index|gather|GSDDMM\w*",
    "scatter": r"scatter\w*|index_add_?|_?segment_reduce",
    "spmm": r"_sparse_(mm|addmm)\w*|GSpMM\w*",
    "gemm": r"linear|matmul|mm|addmm_?",
    "edge-softmax": r"edge-softmax|EdgeSoftmax\w*",
    "elementwise": r"(add|addcmul|sub|mul|div|sum|mean|clamp|clamp_min|masked_fill|where|isinf|"
    r"linalg_vector_norm|relu|leaky_relu|elu|gelu|sigmoid|silu|tanh)_?",
}


def _kernel(event: Any, sparse_shape: list[int] | None) -> str | None:
    """The profiler does not record that an operand is sparse, so the features are known by their shape."""
    operator = event.name.removeprefix("aten::")
    name = next((name for name, pattern in _PATTERNS.items() if re.fullmatch(pattern, operator)), None)
    reads_features = sparse_shape in event.input_shapes
    return {"gemm": "spmm", "spmm": "spgemm"}.get(name or "", name) if reads_features else name


def profiled(network: Network, runs: int) -> tuple[Any, Meter]:
    """The output and the kernels. A kernel's time includes what it calls; the rest of a run is "other"."""
    on_card = network.device.type != "cpu"
    shape = [network.graph.num_vertices, network.model.inputs] if network.route.sparse_features else None
    activities = [ProfilerActivity.CPU, ProfilerActivity.CUDA] if on_card else [ProfilerActivity.CPU]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="torch.*profiler")
        with network.marking_kernels(), profile(activities=activities, record_shapes=bool(shape)) as profiler:
            start = time.perf_counter()
            for _ in range(runs - 1):
                network()
            out = network()
            total = time.perf_counter() - start
        events = profiler.events()
    meter: Meter = {}
    pending = [event for event in events if event.cpu_parent is None and event.device_type.name == "CPU"]
    for event in pending:  # it grows
        if name := _kernel(event, shape):
            work = meter.setdefault(name, KernelWork())
            work.calls += 1
            work.seconds += (event.device_time_total if on_card else event.cpu_time_total) / 1e6
        else:
            pending += event.cpu_children
    meter[OTHER] = KernelWork(runs, max(total - sum(work.seconds for work in meter.values()), 0.0))
    return out, meter
