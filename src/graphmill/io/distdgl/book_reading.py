"""Reading a partition book, whose ranges are checked before they are used."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from ..chunked.document import Count, Document, Place, Text, read_json
from ..chunked.metadata import parse_relation
from .book import Book, Ranges


class _Book(Document):
    num_parts: Count
    graph_name: Text
    ntypes: dict[Text, Count]
    etypes: dict[Text, Count]
    num_nodes: Count
    num_edges: Count
    node_map: dict[Text, list[list[Count]]] = Field(default_factory=dict)
    edge_map: dict[Text, list[list[Count]]] = Field(default_factory=dict)
    hard_negatives: dict[str, list[Text]] = Field(default_factory=dict)


class _PartFiles(Document):
    part_graph: Text
    node_feats: Text
    edge_feats: Text


def _types(numbers: Mapping[str, int], place: Place) -> list[str]:
    if sorted(numbers.values()) != list(range(len(numbers))):
        raise place.error("must number its types from 0, once each")
    return sorted(numbers, key=numbers.__getitem__)


def _ranges(document: _Book, side: str, names: Sequence[str], top: Place) -> Ranges:
    pairs, total = getattr(document, f"{side}_map"), getattr(document, f"num_{side}s")
    place, counts, reached = top.at(f"{side}_map"), [], 0
    for name in names:
        place.at(name).require_length(pairs.get(name, ()), document.num_parts, "one for each part")
    for part, name in itertools.product(range(document.num_parts), names):
        place.at(name, part).require_length(pairs[name][part], 2, "a start and an end")
        start, stop = pairs[name][part]
        if start != reached or stop < start:
            raise place.at(name, part).error(f"is [{start}, {stop}], but must go upwards from {reached}")
        counts.append(stop - start)
        reached = stop
    if total != reached:
        raise top.at(f"num_{side}s").error(f"is {total:,}, but $.{side}_map covers {reached:,}")
    return Ranges(np.array(counts, np.int64).reshape(document.num_parts, len(names)))


def read_book(file: Path) -> tuple[Book, list[dict[str, str]], dict[str, list[str]]]:
    """The book, the files of each part, and by edge type the hard negatives that were renumbered."""
    written, top = read_json(file), Place(file)
    document = top.checked(_Book, written)
    vertex_types, relations = (
        _types(document.ntypes, top.at("ntypes")),
        _types(document.etypes, top.at("etypes")),
    )
    if not (document.num_parts and vertex_types):
        raise top.at("ntypes" if document.num_parts else "num_parts").error("must not be empty or 0")
    book = Book(
        document.graph_name,
        tuple(vertex_types),
        tuple(parse_relation(name, vertex_types, top.at("etypes", name)) for name in relations),
        _ranges(document, "node", vertex_types, top),
        _ranges(document, "edge", relations, top),
    )
    keys = (f"part-{part}" for part in range(book.parts))
    files = [dict(top.at(key).checked(_PartFiles, written.get(key))) for key in keys]
    return book, files, document.hard_negatives
