"""Aggregating packed rows against float32, on graphs whose features are larger than the cache.

Sums are checked against NumPy's in float64, and decoded values against their error bounds. Memory counts
codes and scales.
"""

from functools import partial

import numpy as np

import graphmill as gm

from .timing import best_of, markdown_table, milliseconds, seconds_of

# The most that each may move a value, as a share of its row's range.
STEPS = {"fp16": 2**-11, "affine": 0.5 / 255, "affine,bits=4": 0.5 / 15, "affine,bits=1": 0.5}
CASES = [("urand", 20, 64), ("urand", 20, 128), ("kron", 20, 128), ("urand", 19, 256)]  # scale, and width


def _verify(matrix, x, operand, share):
    """Some of the sums, against NumPy's of the decoded rows; and those rows against float32."""
    found = gm.gnn.spmm(matrix, operand)
    rows = np.random.default_rng(0).choice(matrix.shape[0], min(200, matrix.shape[0]), replace=False)
    for row in rows:
        sources = matrix.columns[matrix.offsets[row] : matrix.offsets[row + 1]]
        terms, exact = operand[sources].astype(np.float64), x[sources]
        assert (np.abs(terms - exact) <= share * np.ptp(exact, axis=1, keepdims=True) + 1e-5).all()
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
    for text, operand in operands.items():
        _verify(matrix, x, operand, STEPS.get(text, 0))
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
