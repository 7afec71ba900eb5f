"""A small typed graph whose ids recur across types."""

import numpy as np

import graphmill as gm

BUYS, FOLLOWS, SOLD = ("user", "buys", "item"), ("user", "follows", "user"), ("item", "sold by", "shop")
VERTICES = {"user": [3, 1, 2, 9], "item": [2, 3, 7], "shop": ["007", "7"], "none": []}
EDGES = {
    BUYS: ([2, 3, 2, 1], [7, 2, 7, 3]),
    FOLLOWS: ([1, 3, 1], [3, 3, 2]),
    SOLD: ([7, 2], ["7", "007"]),
}


def shops():
    return gm.HeteroGraph.from_types(
        VERTICES,
        EDGES,
        vertex_columns={
            "user": {"x": np.float32([[3, 30], [1, 10], [2, 20], [9, 90]]), "y": [0, 1, 1, 0]},
            "item": {"x": np.float32([2, 3, 7]), "name": ["two", "three", None]},
        },
        edge_columns={BUYS: {"paid": [27.0, 32.0, 27.5, 13.0]}, SOLD: {"since": [1977, 1972]}},
    )


def by_type(graph):
    """Everything that a typed graph holds, as plain values."""

    def columns(key):
        return {name: column.tolist() for name, column in graph.columns_of(key).items()}

    vertices = {name: (graph.ids_of(name).tolist(), columns(name)) for name in graph.vertex_types}
    edges = {
        relation: ([end.tolist() for end in graph.edges_of(relation)], columns(relation))
        for relation in graph.edge_types
    }
    return vertices, edges
