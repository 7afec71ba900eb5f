"""The built-in models in plain float64 NumPy, edge by edge, from their papers and PyG's documentation."""

import numpy as np

import graphmill as gm

MODELS, MODES = ["gcn", "gin", "sage", "gat", "gatv2"], ["fused", "spmm", "mp"]
ATTENDING = MODELS[3:]


def pyg_module(name, *widths, **options):
    from torch_geometric import nn

    if name == "gatv2":
        return nn.GAT(*widths, v2=True, **options)
    return {"gcn": nn.GCN, "gin": nn.GIN, "sage": nn.GraphSAGE, "gat": nn.GAT}[name](*widths, **options)


def assert_close(found, expected, tolerance=1e-4):
    found = np.asarray(found)
    assert found.shape == np.shape(expected) and found.dtype == np.float32
    assert np.abs(found - expected).max(initial=0) <= tolerance * np.abs(expected).max(initial=1e-6)


def awkward_graph(size=300, edges=2500, directed=True, seed=0):
    """Loops, repeats, isolated vertices, shuffled ids, and a hub longer than a GPU's short rows."""
    random = np.random.default_rng(seed)
    src, dst = ((size * 0.9 * random.random(edges) ** 2).astype(int) for _ in range(2))
    dst[: edges // 4], src[-20:] = 7, dst[-20:]
    ids = random.permutation(size) * 3 - 50
    return gm.Graph.from_edges(ids[src], ids[dst], random.random(edges) + 0.1, ids, directed)


def features(rows, width, density=1.0, seed=1):
    random = np.random.default_rng(seed)
    return (random.normal(size=(rows, width)) * (random.random((rows, width)) < density)).astype(np.float32)


def reduce_rows(messages, index, size, how):
    out = np.full((size, *messages.shape[1:]), -np.inf if how == "max" else 0.0)
    (np.maximum if how == "max" else np.add).at(out, index, messages)
    counts = np.bincount(index, minlength=size).reshape(-1, *[1] * (out.ndim - 1))
    return np.where(counts > 0, out, 0) / (np.maximum(counts, 1) if how == "mean" else 1)


def softmax_rows(scores, index, size):
    powers = np.exp(scores - reduce_rows(scores, index, size, "max")[index])
    return powers / reduce_rows(powers, index, size, "sum")[index]


def _with_loops(src, dst, weights, size):
    own, loops = np.ones(size), src == dst
    own[src[loops]] = weights[loops]
    everyone = np.arange(size)
    return np.r_[src[~loops], everyone], np.r_[dst[~loops], everyone], np.r_[weights[~loops], own]


def _leaky(values):
    return np.where(values < 0, 0.2 * values, values)


def _layer(name, p, settings, src, dst, weights, x):
    size, how = len(x), settings.get("aggregation")
    if name in ("gcn", "gat", "gatv2") or settings.get("include_self"):
        src, dst, weights = _with_loops(src, dst, weights, size)
    if name == "gcn":
        degrees = np.bincount(dst, weights, size)
        messages = (x @ p["lin.weight"].T)[src] * (weights / np.sqrt(degrees[src] * degrees[dst]))[:, None]
        return reduce_rows(messages, dst, size, how) + p["bias"]
    if name == "sage":
        pooled = reduce_rows(x[src], dst, size, how)
        return pooled @ p["lin_l.weight"].T + p["lin_l.bias"] + x @ p["lin_r.weight"].T
    if name == "gin":
        pooled = (1 + p["eps"]) * x + reduce_rows(x[src], dst, size, how)
        inner = np.maximum(pooled @ p["nn.lins.0.weight"].T + p["nn.lins.0.bias"], 0)
        return inner @ p["nn.lins.1.weight"].T + p["nn.lins.1.bias"]
    if name == "gat":
        h = (x @ p["lin.weight"].T).reshape(size, *p["att_src"].shape[1:])
        scores = _leaky((h * p["att_src"]).sum(2)[src] + (h * p["att_dst"]).sum(2)[dst])
    else:
        h, own = (
            (x @ p[f"lin_{end}.weight"].T + p[f"lin_{end}.bias"]).reshape(size, *p["att"].shape[1:])
            for end in "lr"
        )
        scores = (_leaky(h[src] + own[dst]) * p["att"]).sum(2)
    shares = softmax_rows(scores, dst, size)
    out = reduce_rows(h[src] * shares[:, :, None], dst, size, "sum")
    return (out.mean(1) if len(p["bias"]) == h.shape[2] else out.reshape(size, len(p["bias"]))) + p["bias"]


def reference(model, graph, x):
    src, dst, weights = graph.to_coo()
    weights = weights if model.settings.get("use_weights") else np.ones(len(src))
    x = np.asarray(x, np.float64)
    for number in range(len({key.split(".")[1] for key in model.weights})):
        prefix = f"convs.{number}."
        own = {key.removeprefix(prefix): value.astype(float) for key, value in model.weights.items()}
        x = _layer(model.name, own, model.settings, src, dst, weights, np.maximum(x, 0) if number else x)
    return x
