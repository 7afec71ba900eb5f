"""Partitioners and their metrics in plain Python, straight from the definitions. Vertices are positions."""

import math
from collections import Counter

import numpy as np

import graphmill as gm

BALANCING = ["hash", "random", "chunk", "ldg", "fennel", "metis"]
EDGE_CUTS = [*BALANCING, "pagraph"]
VERTEX_CUTS = ["random-edge", "greedy", "dbh", "hdrf", "ne", "hybrid"]
METHODS = [*EDGE_CUTS, *VERTEX_CUTS]
STREAMING = [method for method in METHODS if method not in ("metis", "pagraph", "ne")]


def pairs_of(graph):
    position = {id_: number for number, id_ in enumerate(graph.ids.tolist())}
    return [
        (position[u], position[v]) for u, v in zip(*(ends.tolist() for ends in graph.edges()), strict=True)
    ]


def random_graph(seed, size=60, edges=240, directed=True):
    """Skewed, with loops, repeats and isolated vertices, and ids in no order."""
    random = np.random.default_rng(seed)
    ids = random.permutation(size) * 3 - 20
    src, dst = (
        ids[random.permutation(size)][(0.9 * size * random.random(edges) ** 2).astype(int)] for _ in "uv"
    )
    return gm.Graph.from_edges(src, dst, random.integers(1, 9, edges), ids, directed)


def typed_graph(users=90, items=30, seed=0):
    """A larger one has all of a smaller one's vertices and edges."""
    edges = {}
    for number, (relation, target) in enumerate([("buys", "item"), ("rates", "item"), ("knows", "user")]):
        draws = np.random.default_rng([seed, number]).random(3 * users)
        sources = np.arange(3 * users) // 3
        targets = (draws * (sources // 3 + 1 if target == "item" else sources + 1)).astype(int)
        edges["user", relation, target] = sources, [f"i{n}" for n in targets] if target == "item" else targets
    return gm.HeteroGraph.from_types(
        {"user": np.arange(users), "item": [f"i{n}" for n in range(items)]},
        edges,
        vertex_columns={
            "user": {"x": np.arange(2.0 * users).reshape(-1, 2), "train_mask": np.arange(users) < 20},
            "item": {"price": np.arange(items) * 1.5},
        },
        edge_columns={("user", "rates", "item"): {"stars": np.arange(3 * users) % 5}},
    )


def cap_of(items, parts, imbalance):
    return max(math.ceil(items / parts), math.floor(min(imbalance, parts) * items / parts))


def _ratio(loads):
    return max(loads) * len(loads) / sum(loads) if sum(loads) else 1.0


def copies_of(pairs, assignment, size):
    copies = [set() for _ in range(size)]
    for (u, v), part in zip(pairs, assignment, strict=True):
        copies[u].add(part)
        copies[v].add(part)
    return copies


def within_reach(graph, vertices, hops):
    arcs = pairs_of(graph)
    arcs += [] if graph.directed else [(v, u) for u, v in arcs]
    reached = set(vertices)
    for _ in range(hops):
        reached |= {u for u, v in arcs if v in reached}
    return reached


def training_of(graph):
    return np.flatnonzero(graph.vertex_columns.get("train_mask", np.ones(graph.num_vertices))).tolist()


def holdings(graph, result):
    """For each part, the set of its vertices and the list of its edges."""
    pairs, owners, found = pairs_of(graph), result.owners.tolist(), []
    for part in range(result.parts):
        vertices = {v for v, owner in enumerate(owners) if owner == part}
        if result.kind == "vertex-cut":
            edges = np.flatnonzero(result.assignment == part).tolist()
        elif result.step and result.step.method == "pagraph":
            vertices |= within_reach(graph, vertices.intersection(training_of(graph)), result.step.hops)
            edges = [edge for edge, pair in enumerate(pairs) if vertices.issuperset(pair)]
        else:
            edges = [edge for edge, pair in enumerate(pairs) if vertices.intersection(pair)]
        found.append((vertices.union(*(pairs[edge] for edge in edges)), edges))
    return found


def metrics(graph, result):
    pairs, owners, held, size = (
        pairs_of(graph),
        result.owners.tolist(),
        holdings(graph, result),
        len(graph.ids),
    )
    halo = sum(len(vertices) for vertices, _ in held) - size
    found = {
        "vertex_balance": _ratio([len(vertices) for vertices, _ in held]),
        "edge_balance": _ratio([len(edges) for _, edges in held]),
        "halo_size": halo,
        "communication_volume": halo,
    }

    def spread(vertices):
        counts = Counter(owners[v] for v in vertices)
        return _ratio([counts[part] for part in range(result.parts)])

    if isinstance(graph, gm.HeteroGraph):
        found["type_balance"] = max(spread(range(size)[graph.span(name)]) for name in graph.vertex_types)
    if result.kind == "vertex-cut":
        counts = [len(parts) for parts in copies_of(pairs, result.assignment.tolist(), size) if parts] or [1]
        extra = {"replication_factor": sum(counts) / len(counts), "communication_volume": 2 * halo}
        return found | extra | {"balance": found["edge_balance"]}
    found["edge_cut"] = sum(owners[u] != owners[v] for u, v in pairs) / max(len(pairs), 1)
    if result.step and result.step.method == "pagraph":
        even = spread(training_of(graph))
        return found | {"balance": even, "train_balance": even, "replication_factor": 1 + halo / size}
    if graph.directed:
        found["communication_volume"] = len({(u, owners[v]) for u, v in pairs if owners[u] != owners[v]})
    if result.step and result.step.balance_train:
        found["train_balance"] = spread(training_of(graph))
    return found | dict.fromkeys(("balance", "vertex_balance"), spread(range(size)))


def vertex_stream(graph, parts, method, imbalance, passes=1, alpha=1.0, gamma=1.5):
    size, pairs = graph.num_vertices, pairs_of(graph)
    neighbors = [[] for _ in range(size)]
    for u, v in pairs:
        if u != v:
            neighbors[u].append(v)
            neighbors[v].append(u)
    cap, factor = cap_of(size, parts, imbalance), alpha * len(pairs) * parts ** (gamma - 1) / size**gamma
    assignment, sizes = [None] * size, [0] * parts
    for number in range(passes):
        sizes = [0] * parts if method == "ldg" else sizes
        for v in range(size):
            if number and method == "fennel":
                sizes[assignment[v]] -= 1
            near = Counter(assignment[u] for u in neighbors[v])
            scores = [
                near[i] * (1 - sizes[i] / cap)
                if method == "ldg"
                else near[i] - factor * gamma * sizes[i] ** (gamma - 1)
                for i in range(parts)
            ]
            assignment[v] = min((-round(scores[i], 9), sizes[i], i) for i in range(parts) if sizes[i] < cap)[
                2
            ]
            sizes[assignment[v]] += 1
    return assignment


def edge_stream_regret(graph, assignment, parts, method, imbalance, weight=1.0):
    """How many choices missed the best score, or the lightest of the parts that hold the same ends."""
    pairs, loads, wrong = pairs_of(graph), [0] * parts, 0
    copies, degrees, cap = [set() for _ in graph.ids], Counter(), cap_of(len(pairs), parts, imbalance)
    for (u, v), chosen in zip(pairs, assignment, strict=True):
        degrees.update([u, v])
        gains = [2 - degrees[x] / (degrees[u] + degrees[v]) if method == "hdrf" else 1 for x in (u, v)]
        most, least = max(loads), min(loads)
        ends = [(i in copies[u], i in copies[v]) for i in range(parts)]
        scores = {
            i: ends[i][0] * gains[0] + ends[i][1] * gains[1] + weight * (most - loads[i]) / (1 + most - least)
            for i in range(parts)
            if loads[i] < cap
        }
        alike = min((loads[i], i) for i in range(parts) if ends[i] == ends[chosen])[1]
        wrong += scores.get(chosen, -1) < max(scores.values()) - 1e-9 or alike != chosen
        loads[chosen] += 1
        copies[u].add(chosen)
        copies[v].add(chosen)
    return wrong


def neighbor_expansion(graph, parts, order):
    """Edges that the first part must have, and those that it may: its last step is cut short anywhere."""
    pairs, placed = pairs_of(graph), {}
    incident = [
        [edge for edge, pair in enumerate(pairs) for end in pair if end == v] for v in range(len(order))
    ]

    def free(v):
        return [edge for edge in incident[v] if edge not in placed]

    room, most = math.ceil(len(pairs) / parts), 4 * len(pairs) // len(order)
    core, held = set(), set()
    while True:
        if held <= core:
            starts = [v for v in order if 1 <= len(free(v)) <= most] or [v for v in order if free(v)]
            held.add(starts[0])
        v = min(held - core, key=lambda v: (len(free(v)), v))
        core.add(v)
        held.update(*(pairs[edge] for edge in free(v)))
        inside = {edge for edge, pair in enumerate(pairs) if held.issuperset(pair)}
        if len(inside) >= room:
            return set(placed), inside
        placed |= dict.fromkeys(inside, 0)


def pagraph(graph, parts, hops):
    training, own, held = training_of(graph), [set() for _ in range(parts)], [set() for _ in range(parts)]
    for v in training:
        near = within_reach(graph, [v], hops)
        scores = [
            (1 + len(near & own[i])) * (len(training) / parts - len(own[i])) / (1 + len(held[i]))
            for i in range(parts)
        ]
        best = min((-scores[i], len(own[i]), i) for i in range(parts))[2]
        own[best].add(v)
        held[best] |= near
    return own
