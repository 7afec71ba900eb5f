"""Drafts a config from made-up tables and builds it, as a user does."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
from construct.built_graph import Built, command


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def written(folder, files):
    """`files` is {name: text, bytes, or columns for Parquet}."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pq.write_table(pa.table(content), folder / name)
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [folder / name for name in files]


def drafted(folder, files, *flags):
    """The config's graph, what the build made of it, and the notes."""
    return built_from(folder, [*flags, *written(folder, files)])


def built_from(folder, paths, *build_flags):
    notes = command("build", "--init", *paths, "-o", folder / "graph.json")[1]
    command("build", folder / "graph.json", "-o", folder / "built", *build_flags)
    graph = json.loads((folder / "graph.json").read_text())["graph"]
    return graph, Built(folder / "built"), " ".join(notes.split())


def ends(graph):
    return [
        tuple(edge[end][key] for end in ("source", "dest") for key in ("column", "type"))
        for edge in graph["edges"]
    ]


def transformations(entry):
    return {feature["column"]: feature["transformation"]["name"] for feature in entry.get("features", ())}


def by_id(built, column, node_type="_N"):
    return dict(zip(built.ids(node_type), built.column(node_type, column), strict=True))
