"""The four models on a device, beside PyG. Inputs and outputs stay on the device."""

import numpy as np

import graphmill as gm
from graphmill.gnn.passing import FUSED
from graphmill.gnn.registry import BUILT_IN
from graphmill.interop.frameworks.running import network_class
from graphmill.measure.inference import relative_difference
from graphmill.operators.gpu.bandwidth import copy_bandwidth
from graphmill.runtime.work import metering

from .gnn_sides import Case
from .timing import best_of, markdown_table, milliseconds, seconds_of

_HIDDEN, _ROUNDS, _TOLERANCE = 128, 5, 1e-3
_COPIED_BYTES = 1 << 29


def _in_pyg(case, where, expected):
    """PyG's fastest route among those that fit, loaded and checked; None if none fits."""
    kind, fastest, least = network_class("pyg"), None, float("inf")
    for route in kind.routes(case.model, *case.fresh(), where):
        try:
            network = kind(case.model, *case.fresh(), route, where)
            with network.running():
                difference = relative_difference(network.by_id(network()), expected)
                seconds = seconds_of(network)
        except gm.LimitError:
            continue
        assert difference <= _TOLERANCE, f"{case.model} differs from PyG ({route}) by {difference}"
        if seconds < least:
            fastest, least = network, seconds
    return fastest


def _row(case, device, where, bandwidth):
    graph, features = case.fresh()

    def ours():
        with gm.on_device(device):
            out = case.model.internal_output(graph, features, FUSED)
            device.synchronize()
        return out

    def theirs():
        with network.running():
            return seconds_of(network)

    found = np.asarray(ours())  # which also compiles and uploads
    assert relative_difference(found, case.model(graph, features, device="cpu")) <= _TOLERANCE
    with metering() as kernels:
        ours()
    network = _in_pyg(case, where, found)
    times = best_of({"ours": lambda: seconds_of(ours)} | ({"pyg": theirs} if network else {}), _ROUNDS)
    rate = sum(work.bytes for work in kernels.values()) / times["ours"]
    peer = ["out of memory", "", ""]
    if network:
        peer = [milliseconds(times["pyg"]), str(network.route), f"{times['pyg'] / times['ours']:.2f}"]
        if where != "cpu":  # or PyTorch would keep the memory that our next model needs
            import torch

            network = None
            torch.cuda.empty_cache()
    return [case.model.name, milliseconds(times["ours"]), f"{rate / bandwidth:.0%}", *peer]


def measure(device_name, size=1.0):
    """A Markdown table for "cuda", "hip" or "opencl". `size` scales the graph, `synthetic:reddit`."""
    name = "synthetic:reddit" + f",scale={size:g}" * (size != 1)
    network_class("pyg")
    import torch

    shares_card = (
        device_name != "opencl" and torch.cuda.is_available() and getattr(torch.version, device_name)
    )
    where, graph = device_name if shares_card else "cpu", gm.read(name)
    with gm.on_device(device_name) as device:
        bandwidth = copy_bandwidth(device, int(_COPIED_BYTES * min(size, 1)))
    rows = [_row(Case.of(graph, model, _HIDDEN), device, where, bandwidth) for model in BUILT_IN]
    peer = "PyG on the same card" if shares_card else "PyG on the CPU"
    header = [
        f"{name}, hidden {_HIDDEN}",
        "ms",
        "of copy bandwidth",
        f"{peer}, ms",
        "its route",
        "PyG / graphmill",
    ]
    return (
        f"{markdown_table(header, rows)}\n\n{device.description} copies {bandwidth / 1e9:,.1f} GB/s. A share "
        "counts every byte that the kernels ask for, cached or not, so it can pass 100%."
    )
