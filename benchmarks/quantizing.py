"""Aggregating packed rows against float32, on graphs whose features are larger than the cache."""

from functools import partial

import numpy as np

import graphmill as gm

from .timing import best_of, markdown_table, milliseconds, seconds_of

STEPS = ["fp16", "affine", "affine,bits=4", "affine,bits=1"]
CASES = [("urand", 20, 64), ("urand", 20, 128), ("kron", 20, 128), ("urand", 19, 256)]  # scale, and width


def _verify(matrix, packed, found):
    rows = np.random.default_rng(0).choice(matrix.shape[0], min(200, matrix.shape[0]), replace=False)
    for row in rows:
        terms = packed[matrix.columns[matrix.offsets[row] : matrix.offsets[row + 1]]].astype(np.float64)
        assert np.abs(found[row] - terms.sum(axis=0)).max() <= 1e-5 * max(np.abs(terms).sum(axis=0).max(), 1)


def _case(name, width, rounds):
    graph = gm.read(name)
    matrix = gm.gnn.adjacency(graph)
    # A kernel's result starts on a cache line, which is float32's best case.
    x = gm.gnn.elementwise(np.random.default_rng(0).standard_normal((graph.num_vertices, width), np.float32))
    operands, costs = {"float32": x}, {}
    for text in STEPS:
        step = gm.step(f"quantize:{text}")
        step.pack(x[:64])  # compiles
        costs[text] = seconds_of(lambda text=text, step=step: operands.update({text: step.pack(x)}))
    for operand in operands.values():
        _verify(matrix, operand, gm.gnn.spmm(matrix, operand))
    times = best_of(
        {text: partial(seconds_of, partial(gm.gnn.spmm, matrix, one)) for text, one in operands.items()},
        rounds,
    )
    title = f"{name}, {width} wide: {x.nbytes >> 20:,} MiB, {milliseconds(times['float32'])} ms"
    gains = {text: (times["float32"] / times[text], operands[text].nbytes / x.nbytes) for text in STEPS}
    cells = [f"{speedup:.2f}x in {share:.0%}" for speedup, share in gains.values()]
    return [title, *cells, milliseconds(costs["affine"])], gains["affine"]


def measure(settings):
    smaller = round(-np.log2(min(settings.scale, 1)))
    rows, gains = zip(
        *(_case(f"{kind}:{max(scale - smaller, 8)}", width, settings.rounds) for kind, scale, width in CASES),
        strict=True,
    )
    speedups, shares = zip(*gains, strict=True)
    header = ["Graph; float32's size and time", *(f"`{text}`" for text in STEPS), "Packing 8 bits, ms"]
    return (
        "The sum over neighbours from packed rows: its speed-up over float32, and the share of the memory "
        f"that codes and scales take.\n\n{markdown_table(header, rows)}\n\n"
        f"- 8 bits: **{min(speedups):.2f}x** to {max(speedups):.2f}x as fast (target: at least 1.5), in "
        f"{min(shares):.0%} to {max(shares):.0%} of the memory (target: about a quarter)."
    )
