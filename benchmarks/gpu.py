"""The benchmarks for a machine with a GPU: BFS and the four models. It prints Markdown."""

import argparse

import graphmill as gm

from . import gpu_models, gpu_traversal

_FULL_SCALE = 21


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--device", choices=["cuda", "hip", "opencl"], default="cuda")
    parser.add_argument("--scale", type=int, default=_FULL_SCALE, help="each step down halves the graphs")
    parser.add_argument("--networkx", action="store_true", help="time it too, which takes minutes")
    settings = parser.parse_args()
    searches = gpu_traversal.measure(settings.device, settings.scale, with_networkx=settings.networkx)
    print(searches, end="\n\n", flush=True)
    print(gpu_models.measure(settings.device, 2.0 ** min(settings.scale - _FULL_SCALE, 0)))


try:
    main()
except gm.GraphmillError as error:
    raise SystemExit(f"benchmarks: {error}") from None
