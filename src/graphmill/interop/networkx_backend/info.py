"""The functions that the backend offers, and the module that holds each."""

from typing import Any

_MODULES = {
    "centrality": ["betweenness_centrality", "closeness_centrality", "harmonic_centrality"],
    "cohesion": ["average_clustering", "clustering", "core_number", "transitivity", "triangles"],
    "coloring": ["greedy_color"],
    "connectivity": [
        "connected_components",
        "is_connected",
        "is_strongly_connected",
        "is_weakly_connected",
        "node_connected_component",
        "number_connected_components",
        "number_strongly_connected_components",
        "number_weakly_connected_components",
        "strongly_connected_components",
        "weakly_connected_components",
    ],
    "distances": [
        "average_shortest_path_length",
        "center",
        "diameter",
        "eccentricity",
        "global_efficiency",
        "harmonic_diameter",
        "periphery",
        "radius",
        "wiener_index",
    ],
    "flows": ["maximum_flow_value", "minimum_cut_value"],
    "paths": [
        "all_pairs_bellman_ford_path_length",
        "all_pairs_dijkstra_path_length",
        "all_pairs_shortest_path_length",
        "bellman_ford_path_length",
        "dijkstra_path_length",
        "shortest_path_length",
        "single_source_bellman_ford_path_length",
        "single_source_dijkstra_path_length",
        "single_source_shortest_path_length",
        "single_target_shortest_path_length",
    ],
    "ranking": ["pagerank"],
    "reach": ["ancestors", "descendants", "descendants_at_distance", "has_path"],
    "trees": [
        "maximum_spanning_edges",
        "maximum_spanning_tree",
        "minimum_spanning_edges",
        "minimum_spanning_tree",
    ],
}
MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}


def backend_info() -> dict[str, Any]:
    return {
        "backend_name": "graphmill",
        "project": "graphmill",
        "package": "graphmill",
        "short_summary": "Compiled, multi-threaded graph algorithms.",
        "functions": {name: {} for name in MODULE_OF},
    }
