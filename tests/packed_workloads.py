"""Tiny jobs that between them launch each kernel that reads packed rows on the current device."""

import numpy as np
from gnn_reference import assert_close, features, reduce_rows

import graphmill as gm


def _kernels(step):
    def run():
        sources, targets = np.arange(320) % 9, np.r_[np.zeros(300, int), np.arange(20) % 7]  # 0 is a hub
        matrix, x = gm.gnn.adjacency(gm.Graph.from_edges(sources, targets)), features(9, 11)
        x[0, :2] = 3e-6, -0.0
        packed, weights = gm.step(f"quantize:{step}").pack(x), features(11, 3)
        rows = np.asarray(packed, np.float64)
        assert_close(gm.gnn.index_select(packed, [8, 0, 0]), rows[[8, 0, 0]], 1e-6)
        assert_close(gm.gnn.gemm(packed, weights), rows @ weights)
        assert_close(
            gm.gnn.spmm(matrix, packed, "mean", add=packed),
            reduce_rows(rows[sources], targets, 9, "mean") + rows,
        )

    return run


WORKLOADS = {"packed in 4 bits": _kernels("affine,bits=4"), "packed halves": _kernels("fp16")}
