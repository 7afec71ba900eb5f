"""The config's entries for nodes and edges, and the notes that explain them."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from ...graph import headings
from ...graph.columns import USUAL_MASKS
from ...wording import first_few, option
from ..tables.reading import common_type
from . import features, labels, names
from .arranging import Edges
from .node_types import NodeType
from .samples import BY_VALUES, Column, Sample, stacked

Entry = dict[str, Any]

_SPLIT = {"train": 0.8, "val": 0.1, "test": 0.1}
_LISTED_SHARE = 0.5  # tables that list fewer of an end's ids describe only some of the nodes


def node_entries(types: Sequence[NodeType], edges: Sequence[Edges], notes: list[str]) -> list[Entry]:
    keys = [key for kind in types for key in kind.keys]
    trains = bool(labels.labels_of(keys))
    used = {*keys, *(one.ends[1] for one in edges if one.is_of_nodes)}
    entries = []
    for kind in types:
        notes += _about_nodes(kind, any(kind in one.types for one in edges))
        ends = (end for one in edges for end, own in zip(one.ends, one.types, strict=True) if own is kind)
        is_partial = any(kind.share_of(end) < _LISTED_SHARE for end in ends)
        entries += _entries_of(kind, used, trains, is_partial, notes)
    return entries


def _about_nodes(kind: NodeType, has_edges: bool) -> list[str]:
    first, *others = kind.keys
    notes = [f'{first.table.title}: "{kind.name}" nodes with the id "{first.name}"']
    if not has_edges:
        notes[0] += ", to which no edge refers"
    for index, key in enumerate(others, 1):
        if share := NodeType("", kind.keys[:index]).share_of(key):
            how = f'joined to the "{kind.name}" nodes by "{key.name}" ({_percent(share)} of its ids found)'
        else:
            how = f'more "{kind.name}" nodes with the id "{key.name}", in one type with {first.table.title}'
        notes.append(f"{key.table.title}: {how}")
    for key in kind.keys:
        if len(key.distinct) < len(key.values):
            cure = option("keep_first", True)
            notes.append(f'{key.table.title}: "{key.name}" repeats ids, so a build stops without {cure}')
    return notes


def _entries_of(
    kind: NodeType, used: set[Column], trains: bool, is_partial: bool, notes: list[str]
) -> list[Entry]:
    """Each entry lists the files that have its columns, so that a column is one feature in all of them."""
    entries: list[Entry] = []
    written: list[str] = []
    listed: list[Column] = []
    own_labels = labels.labels_of(kind.keys)
    for parts in _stacks(kind.keys):
        holders: dict[tuple[Column, ...], list[str]] = {tuple(parts): []}
        for name in dict.fromkeys(one.name for key in parts for one in key.table.columns if one not in used):
            holders.setdefault(tuple(key for key in parts if key.table.column(name)), []).append(name)
        for keys, own in holders.items():
            tables, key = [one.table for one in keys], stacked(keys)
            entry: Entry = {"data": _data(tables), "type": kind.name, "column": key.name}
            if listed and not all(one in listed or _is_within(one, listed) for one in keys):
                entry["adds_nodes"] = True
            listed += keys
            has_gaps = (
                is_partial
                or len(key.distinct) < kind.size
                or (len(kind.keys) > len(keys) and not key.table.is_complete)
            )

            def choose(column: Column, key: Column = key, has_gaps: bool = has_gaps) -> features.Choice:
                if labels.gives_away(column, key, own_labels):
                    return "gives the label away"
                if column.ids.equals(key.ids) and not column.is_whole:
                    return "the id again"
                if trains and column.name in USUAL_MASKS:
                    return "a mask's name"
                return features.for_nodes(column, has_gaps, trains)

            entries.append(entry | _contents(tables, own, key, choose, written, notes))
    return entries


def _is_within(key: Column, listed: Sequence[Column]) -> bool:
    return key.table.is_complete and len(NodeType("", [*listed]).among(key.distinct)) == len(key.distinct)


def _stacks(keys: Sequence[Column]) -> list[list[Column]]:
    """The tables that one entry can read: they are written alike, and no id is in two."""
    stacks: list[list[Column]] = []
    for key in keys:
        for stack in stacks:
            is_alike = (stack[0].name, stack[0].table.dialect) == (key.name, key.table.dialect)
            is_alike &= all(_have_like_types(key.table, one.table) for one in stack)
            if is_alike and not NodeType("", stack).share_of(key):
                stack.append(key)
                break
        else:
            stacks.append([key])
    return stacks


def _have_like_types(table: Sample, other: Sample) -> bool:
    namesakes = ((column, other.column(column.name)) for column in table.columns)
    return all(
        namesake is None or common_type([column.cells.type, namesake.cells.type])
        for column, namesake in namesakes
    )


def edge_entries(edges: Sequence[Edges], notes: list[str]) -> list[Entry]:
    entries: list[Entry] = []
    for parts in _edge_stacks(edges):
        first, tables = parts[0], [one.table for one in parts]
        ends = [stacked([one.ends[side] for one in parts]) for side in (0, 1)]
        taken = [
            entry["relation"]["type"]
            for entry in entries
            if [entry[side]["type"] for side in ("source", "dest")] == [kind.name for kind in first.types]
        ]
        relation = names.unused(re.sub(r"-rev$", "_rev", _relation_name(parts).replace(":", "_")), taken)
        source, dest = (_end(end, kind, first) for end, kind in zip(ends, first.types, strict=True))
        entry = {"data": _data(tables), "source": source, "dest": dest, "relation": {"type": relation}}
        notes += [f"{_title(tables)}: {note}" for note in _about_edges(relation, ends, first)]
        entries.append(entry if first.is_of_nodes else entry | _edge_contents(first, tables, notes))
    return entries


def _end(end: Column, kind: NodeType, edges: Edges) -> Entry:
    entry: Entry = {"column": end.name, "type": kind.name}
    if edges.is_of_nodes and end.name == edges.ends[1].name:
        entry["optional"] = True
    if kind.keys and kind.share_of(end) < _LISTED_SHARE:
        entry["adds_nodes"] = True
    return entry


def _edge_contents(edges: Edges, tables: Sequence[Sample], notes: list[str]) -> Entry:
    found = [column for column in edges.table.columns if column not in edges.ends]
    label = next((column for column in found if labels.task(column, None)), None)
    spare, relation = {column.name for column in edges.spare}, _relation(edges)

    def choose(column: Column) -> features.Choice:
        is_length = headings.bare(column.name).lower() in headings.WEIGHTS
        if label and not is_length and labels.follows_from(column.ids[: edges.table.rows], label.ids):
            return "gives the label away"
        if label and column.name in USUAL_MASKS:
            return "a mask's name"
        if relation and column.name == relation.name:
            return features.for_edges(column, is_relation=True)
        return (
            features.for_ids(column)
            if column.name in spare
            else features.for_edges(column, is_relation=False)
        )

    contents = _contents(tables, [column.name for column in found], None, choose, [], notes)
    if found and features.is_bare_weight(found[0]):
        for feature in contents.get("features", ()):
            feature["name"] = "weight"  # as `id id number` is to the reader
    return contents


def _relation(edges: Edges) -> Column | None:
    """The column that tells the kind of each edge: by its name, or as the middle one of triples."""
    columns = [] if edges.is_of_nodes else edges.table.columns
    free = [
        column
        for column in columns
        if column.may_be_ids and column not in edges.ends
        if not (_directions(column) or headings.is_weight(column.heading))
    ]
    named = [
        one
        for one in free
        if headings.is_attribute(one.heading) and (not one.is_whole or headings.is_id(one.name))
    ]
    between = [one for one in free if not one.is_whole and columns[:3] == [edges.ends[0], one, edges.ends[1]]]
    return next(iter(named + between), None)


def _directions(column: Column) -> set[str]:
    """Empty, unless it tells whether each edge is directed, as Gephi's `Type` does."""
    found = {value.lower() for value in column.distinct[:5].to_pylist()}
    return found if found <= {"directed", "undirected"} else set()


def are_undirected(edges: Sequence[Edges], notes: list[str]) -> bool:
    """Whether every table says so of every edge."""
    said = {one.table: set().union(*map(_directions, one.table.columns)) for one in edges}
    if not (tables := [table for table, own in said.items() if "undirected" in own]):
        return False
    if are_all := all(own == {"undirected"} for own in said.values()):
        notes.append(f"{_title(tables)}: the edges say undirected, so the config adds the reverse of each")
    else:
        cure = f"each row is a directed edge, unless {option('reverse_edges', True)} reverses all"
        notes.append(f"{_title(tables)}: only some of the edges say undirected; {cure}")
    return are_all


def _edge_stacks(edges: Sequence[Edges]) -> list[list[Edges]]:
    """Files that name the relation in each row are one table, so that their relations are numbered alike."""
    stacks: dict[Any, list[Edges]] = {}
    for one in edges:
        relation, table = _relation(one), one.table
        shape = [(column.name, column.cells.type) for column in table.columns], table.dialect
        likeness = repr(shape), *(end.name for end in one.ends), *one.types
        stacks.setdefault(likeness if relation and len(relation.distinct) > 1 else one, []).append(one)
    return list(stacks.values())


def _relation_name(parts: Sequence[Edges]) -> str:
    first = parts[0]
    if first.is_of_nodes:
        return names.subject(first.ends[1].name) or first.ends[1].name
    if (column := _relation(first)) and len(column.distinct) == 1 and first.table.is_complete:
        return str(column.distinct[0])
    return first.table.name if len(parts) == 1 else "edge"


def _about_edges(relation: str, ends: Sequence[Column], edges: Edges) -> list[str]:
    described, faults = [], []
    for end, kind in zip(ends, edges.types, strict=True):
        share = kind.share_of(end)
        found = f"{_percent(share)} of its ids found" if kind.keys else "no table lists them"
        entry = _end(end, kind, edges)
        if "adds_nodes" in entry:
            found += ", and the others become nodes"
        described.append(f'"{end.name}" ({kind.name}; {found})')
        if kind.keys and share < 1 and "adds_nodes" not in entry:
            faults.append(f'ids in "{end.name}" that no node has')
        if end.ids.null_count and "optional" not in entry:
            faults.append(f'rows with no "{end.name}"')
    notes = [f'"{relation}" edges from {" to ".join(described)}']
    if faults:
        notes.append(
            f"it has {' and '.join(faults)}, so a build stops without {option('drop_bad_rows', True)}"
        )
    return notes


def _contents(
    tables: Sequence[Sample],
    column_names: Sequence[str],
    key: Column | None,
    choose: Callable[[Column], features.Choice],
    written: list[str],
    notes: list[str],
) -> Entry:
    """An entry's features and label. `written` gathers the names that its type has."""
    contents: dict[str, list[Entry]] = {}
    said: list[str] = []
    scaled, left_out = [], []
    for name in column_names:
        column = stacked([one for table in tables if (one := table.column(name))])
        task = labels.task(column, key)
        if task and USUAL_MASKS[0] not in written:
            written += [name, *USUAL_MASKS]
            contents["labels"] = [{"column": name, **task, "split_rate": _SPLIT}]
            said.append(f'"{name}" is the label, for {task["type"]}, with a random split')
        elif isinstance(found := "a second label" if task else choose(column), str):
            left_out.append(f'"{name}" ({found})')
        else:
            chosen = found if isinstance(found, list) else [found]
            added = [_feature(column, one, written) for one in chosen]
            contents.setdefault("features", []).extend(added)
            scaled += [f'"{one["name"]}"' for one in added[1:]]
            if chosen[0]["name"] == "no-op" and not column.has_times and features.unreadable(column):
                said.append(f'a build will stop at the values of "{name}" that are no numbers')
    if scaled:
        said.append(
            f"copies from 0 to 1, which a model takes in place of the values: {first_few(scaled, 20)}"
        )
    if left_out:
        said.append(f"columns left out: {', '.join(left_out)}")
    notes += [f"{_title(tables)}: {note}" for note in said]
    return dict(sorted(contents.items()))


def _scales(transformation: Entry) -> bool:
    return "normalizer" in transformation.get("kwargs", ())


def _feature(column: Column, transformation: Entry, written: list[str]) -> Entry:
    """Under the column's own name, numbers are always the user's."""
    name = headings.bare(column.name)
    if _scales(transformation):
        name += "_scaled"
    if name in written or (name != column.name and column.table.column(name)):
        name = names.unused(f"{column.table.name}_{name}", written)
    written.append(name)
    return {
        "column": column.name,
        **({} if name == column.name else {"name": name}),
        "transformation": transformation,
    }


def _data(tables: Sequence[Sample]) -> Entry:
    data = tables[0].data | {"files": [file for table in tables for file in table.data["files"]]}
    lists = {key: sorted({one for table in tables for one in table.data.get(key, ())}) for key in BY_VALUES}
    return data | {key: items for key, items in lists.items() if items}


def _title(tables: Sequence[Sample]) -> str:
    return first_few(_data(tables)["files"], 3)


def _percent(share: float) -> str:
    return f"{int(100 * share)}%" if not 0 < share < 0.01 else "under 1%"
