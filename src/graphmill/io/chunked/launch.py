"""What GSProcessing saves of how it was run: its arguments, and its config as far as readers need that."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from .document import Document, Text, load
from .names import CONFIG_SUFFIX, EDGE, LAUNCH_ARGUMENTS, NODE, kind_name


class Arguments(Document):
    config_filename: Text
    input_prefix: Text = "."
    add_reverse_edges: Any = False


class Transformation(Document):
    name: Text = "no-op"
    kwargs: dict[Text, Any] = Field(default_factory=dict)


class Feature(Document):
    column: Annotated[Text, BeforeValidator(lambda one: one[0] if one and isinstance(one, list) else one)]
    name: Text = ""
    transformation: Transformation = Field(default_factory=Transformation)


class Label(Document):
    type: Text
    column: Text = ""
    separator: Any = None
    mask_field_names: list[Text] = Field(default_factory=list)
    custom_split_filenames: Any = None


class Entry(Document):
    features: list[Feature] = Field(default_factory=list)
    labels: list[Label] = Field(default_factory=list)


class _Node(Entry):
    type: Text


class _Typed(Document):
    type: Text
    column: Any = None


class Edge(Entry):
    source: _Typed
    relation: _Typed
    dest: _Typed


class _Graph(Document):
    nodes: list[_Node] = Field(default_factory=list)
    edges: list[Edge] = Field(default_factory=list)


class _Config(Document):
    graph: _Graph = Field(default_factory=_Graph)


def config_file(folder: Path) -> Path | None:
    """Where `launch_arguments.json` says that the config was saved. The file may be missing."""
    if not (folder / LAUNCH_ARGUMENTS).is_file():
        return None
    return folder / (Path(load(Arguments, folder / LAUNCH_ARGUMENTS).config_filename).stem + CONFIG_SUFFIX)


def config_entries(file: Path, types: Collection[str]) -> Iterator[tuple[str, Entry]]:
    """Each entry, with the name that its type has among the `types` of the output."""
    graph, is_renamed = load(_Config, file).graph, set(types) == {NODE, kind_name(EDGE)}
    for node in graph.nodes:
        yield NODE if is_renamed else node.type, node
    for edge in graph.edges:
        name = f"{edge.source.type}:{edge.relation.type}:{edge.dest.type}"
        longer = f"{edge.source.type}:{edge.relation.column}-{edge.relation.type}:{edge.dest.type}"
        if edge.relation.column and (longer in types or name not in types):
            name = longer
        yield kind_name(EDGE) if is_renamed else name, edge
