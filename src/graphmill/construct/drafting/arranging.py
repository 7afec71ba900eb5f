"""Which tables hold nodes and which edges, and between which types."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from ...errors import InputError
from ...graph import headings
from . import labels, names
from .keys import (
    Pair,
    Unclear,
    are_plain,
    ends_as_read,
    is_own_id,
    is_row_number,
    likely_keys,
    named_ends,
    other_keys,
    overlap,
    two_ids,
)
from .node_types import NodeType, node_types
from .references import references, types_of_ends
from .samples import Column, Sample


@dataclass(eq=False)
class Edges:
    ends: Pair
    types: list[NodeType]
    is_of_nodes: bool = False  # the table lists nodes, and one column refers to others
    spare: tuple[Column, ...] = ()  # further references

    @property
    def table(self) -> Sample:
        return self.ends[0].table


def arrange(tables: Sequence[Sample], left_out: list[str]) -> tuple[list[NodeType], list[Edges]]:
    """The types that tables list, and all edges. Each table that has no place is noted in `left_out`."""
    keys = _keys(tables)
    types = node_types(list(keys.values()), tables)
    while tie := next((table for table, key in keys.items() if _only_ties(key, types, keys, tables)), None):
        del keys[tie]
        types = node_types(list(keys.values()), tables)
    found = {table: references(table.columns, types, keys.get(table)) for table in tables}
    claimed = {kind for own in found.values() for column, kind in own.items() if kind.naming(column)}
    edges: list[Edges] = []
    spans: list[list[NodeType]] = []
    for table in tables:
        if key := keys.get(table):
            edges += _edges_of_nodes(key, found[table], types)
            continue
        try:
            ends = _ends(table, found[table], types)
        except Unclear as reason:
            left_out.append(f"{table.title}: left out, as it has no unique id, and {reason}")
            continue
        sides = types_of_ends(ends, types, claimed)
        spans += sides
        spare = tuple(column for column in found[table] if column not in ends and column.heading)
        edges.append(Edges(ends, [side[0] if side else NodeType("") for side in sides], spare=spare))
    for span in [*spans, *_idle_parts(types, spans, edges)]:
        _merge(span, types, edges)
    _name(types, edges)
    return _in_use(types, edges, left_out), edges


def _keys(tables: Sequence[Sample]) -> dict[Sample, Column]:
    """Of the columns that could be a table's key, the one that the edges use."""
    likely = {table: likely_keys(table) for table in tables}
    possible = {table: list(dict.fromkeys(likely[table] + other_keys(table, tables))) for table in tables}
    _look_beyond_samples(possible)
    pairs = [pair for table in tables if (pair := _likely_ends(table, bool(likely[table])))]
    keys = {}
    for table in tables:
        foreign = [pair for pair in pairs if pair[0].table is not table]
        ends = list(itertools.chain(*foreign))
        use = {key: max((overlap(end, key) for end in ends), default=0) for key in possible[table]}
        used = [key for key in possible[table] if use[key] >= 0.5]
        if likely[table]:
            key = likely[table][0] if likely[table][0] in used or not used else max(used, key=use.__getitem__)
        elif used and len(table.columns) > 3:
            key = max(used, key=use.__getitem__)
        else:
            continue
        rivals = [one for other in tables if other is not table for one in likely[other]]
        if pair := named_ends(table):
            holds_edges = _pair_is_edges(pair, key, ends, rivals)
        else:
            holds_edges = _is_like_edges(table, foreign) or _holds_edges(key, key in used, rivals)
        if not holds_edges:
            keys[table] = key
    return keys


def _look_beyond_samples(keys: dict[Sample, list[Column]]) -> None:
    if long := [table for table, own in keys.items() if own and not table.is_complete]:
        probes = [column.probes for table in keys for column in table.columns if column.may_be_ids]
        wanted = pa.concat_arrays(probes).unique()
        for table in long:
            table.look_further(keys[table], wanted)


def _likely_ends(table: Sample, has_key: bool) -> Pair | None:
    with contextlib.suppress(Unclear):
        return named_ends(table) or (None if has_key else ends_as_read(table))
    return None


def _pair_is_edges(pair: Pair, key: Column, ends: Sequence[Column], rivals: Sequence[Column]) -> bool:
    """A table of edges may number its rows, and one of nodes may have a `start` and an `end`."""

    def fit(end: Column, one: Column) -> tuple[float, int]:
        return end.share_in(one), -len(one.distinct)

    is_needed = any(
        overlap(end, key) >= 0.5 and all(fit(end, key) >= fit(end, one) for one in rivals) for end in ends
    )
    are_listed = all(any(end.share_in(one) >= 0.9 for one in rivals) for end in pair)
    if not are_plain(pair):
        return not is_needed and are_listed and all(len(names.subject(end.name)) <= 1 for end in pair)
    may_be_times = headings.pairs([end.name for end in pair])[0].may_be_times
    return not is_needed or are_listed or (overlap(*pair) > 0.1 and not may_be_times)


def _is_like_edges(table: Sample, pairs: Sequence[Pair]) -> bool:
    """Whether it has the columns of a table of edges, and at both ends the same kind of ids."""
    for pair in pairs:
        if pair[0].table.headings == table.headings:
            source, target = (table.columns[end.table.columns.index(end)] for end in pair)
            is_varied = not target.is_whole or len(target.distinct) > table.rows / 2  # unlike classes
            if is_varied and all(any(one.share_in(end) >= 0.5 for end in pair) for one in (source, target)):
                return True
    return False


def _holds_edges(key: Column, is_used: bool, rivals: Sequence[Column]) -> bool:
    """A short table of edges may have no source twice."""
    table = key.table
    if is_own_id(key):
        return False
    if pair := two_ids(table):
        rest = [column.heading for column in table.columns if column not in pair and not column.has_times]
        return not any(map(names.is_label, rest)) and (len(rest) < 2 or headings.is_attribute(rest[0]))
    try:
        ends = ends_as_read(table)
    except Unclear:
        return False
    if is_used or any(labels.task(end, key) for end in ends):
        return False
    is_narrow = len(table.columns) <= 3 or any(headings.is_weight(one.heading) for one in table.columns)
    meet = overlap(*ends) > 0 and not ends[0].ids.equals(ends[1].ids)
    is_told_by_values = not (ends[0].is_whole and table.has_header)
    return is_narrow and (key in ends or is_row_number(key)) and (not rivals or (meet and is_told_by_values))


def _only_ties(
    key: Column, types: Sequence[NodeType], keys: dict[Sample, Column], tables: Sequence[Sample]
) -> bool:
    """A table that ties two others together, and that nothing refers to, holds edges even if it has a key."""
    table, own = key.table, next(one for one in types if key in one.keys)
    others = [one for one in types if one is not own]
    tied = references(
        [column for column in table.columns if column is not key], others, key if key.heading else None
    )
    if len(own.keys) > 1:
        # Its key is another table's, so it has either more columns of those nodes or an edge from each.
        tied = tied or references(table.columns[1:2], [own], key)
        rest = table.columns[2:]
        are_of_edges = not rest or any(headings.is_attribute(column.heading) for column in rest[:1])
        return not is_own_id(key) and [key, *tied] == table.columns[:2] and (are_of_edges or len(rest) == 1)
    if len(tied) < 2 or (len(tied) > 2 and len(set(tied.values())) == len(tied) and table.has_header):
        return False
    if any(
        end.share_in(key) > max(map(end.share_in, (one.keys[0] for one in others)))
        for end in _plain_ends(tables)
    ):
        return False
    referred = (references(other.columns, types, keys.get(other)) for other in tables if other is not table)
    return not any(own in found.values() for found in referred)


def _plain_ends(tables: Sequence[Sample]) -> list[Column]:
    return [end for ends in map(named_ends, tables) if ends and are_plain(ends) for end in ends]


def _edges_of_nodes(key: Column, found: dict[Column, NodeType], types: Sequence[NodeType]) -> list[Edges]:
    own = next(one for one in types if key in one.keys)
    return [
        Edges((key, column), [own, kind], is_of_nodes=True)
        for column, kind in found.items()
        if column is not key and not labels.gives_away(column, key, labels.labels_of(own.keys))
    ]


def _ends(table: Sample, found: dict[Column, NodeType], types: Sequence[NodeType]) -> Pair:
    ids = [one for one in table.columns if one.may_be_ids and not (is_own_id(one) and one.is_unique)]
    likely = [one for one in ids if one in found or headings.is_id(one.heading)]
    known = [one for one in ids if one in found]
    if (named := named_ends(table)) and (are_plain(named) or len(known) < 2 or {*named} <= {*known}):
        are_listed = all(any(kind.share_of(end) >= 0.9 for kind in types) for end in named)
        if are_plain(named) or len(likely) < 2 or {*named} & {*likely}:
            return _checked(named, are_plain(named) or are_listed)
    sides = {headings.side(column.heading): column for column in reversed(known)}
    if 0 in sides and 1 in sides:
        return sides[0], sides[1]
    alike = (pair for pair in itertools.combinations(known, 2) if found[pair[0]] is found[pair[1]])
    if pair := next(alike, None) or next(itertools.combinations(known if known[1:] else likely, 2), None):
        return pair
    ends = ends_as_read(table)
    if any(names.is_label(end.heading) for end in ends):
        raise Unclear("a label is no end of an edge")
    if types and not _are_among_nodes(ends, known, types):
        raise Unclear("no two of its columns seem to hold node ids")
    return ends


def _checked(named: Pair, is_sure: bool) -> Pair:
    """The reader has the last word on a named pair, since values may speak against it."""
    table = named[0].table
    try:
        return ends_as_read(table)
    except Unclear as reason:
        typed = [one for one in table.columns if headings.words(one.heading)[1:] == ["type"]]
        if {0, 1} <= {headings.side(column.name) for column in typed}:
            cure = "an entry has one type at each end, so give each type ids of its own"
            raise InputError(f"{table.title}: {reason}; {cure}") from None
        if is_sure:
            return named
        raise


def _are_among_nodes(ends: Pair, known: Sequence[Column], types: Sequence[NodeType]) -> bool:
    """Beside tables of nodes, two columns are not the ends of edges just for coming first."""
    is_narrow = len(ends[0].table.columns) <= 3
    if not any(end.is_whole for end in ends) and overlap(*ends):
        return ends[0].table.columns[0] in ends or all(end in known for end in ends)
    if all(end.is_whole for end in ends):
        are_listed = all(any(one.share_of(end) >= 0.5 for one in types) for end in ends)
        return is_narrow and (are_listed or not ends[0].heading)
    return is_narrow and any(end in known for end in ends)


def _idle_parts(
    types: Sequence[NodeType], spans: Sequence[Sequence[NodeType]], edges: Sequence[Edges]
) -> list[list[NodeType]]:
    """A file of nodes that no edge touches belongs with another that has the same columns and other ids."""
    used = {*itertools.chain(*spans), *(kind for one in edges for kind in one.types)}
    parts = []
    for idle in (one for one in types if one not in used and one.keys[0].heading):
        alike = [
            one
            for one in types
            if one in used and one.is_apart_from(idle)
            if any(key.table.headings == idle.keys[0].table.headings for key in one.keys)
        ]
        if alike:
            parts.append([alike[0], idle])
    return parts


def _merge(span: Sequence[NodeType], types: list[NodeType], edges: Sequence[Edges]) -> None:
    """An end has one type, so the tables over which its ids are spread become one."""
    merged = [one for one in types if any(part.keys[0] in one.keys for part in span)]
    for other in merged[1:]:
        shared = [noun for noun in names.nouns(merged[0].name) if noun in names.nouns(other.name)]
        merged[0].name = "_".join(shared) or "node"
        merged[0].keys += other.keys
        types.remove(other)
        for one in edges:
            one.types = [merged[0] if kind is other else kind for kind in one.types]


def _name(types: Sequence[NodeType], edges: Sequence[Edges]) -> None:
    """Ends that no table lists share a type unless their names, or their values, set them apart."""
    taken: list[str] = []
    for kind in types:
        kind.name = names.unused(kind.name, taken)
        taken.append(kind.name)
    unlisted: dict[Column, NodeType] = {}
    for one in edges:
        for side, (end, subject) in enumerate(zip(one.ends, _subjects(one), strict=True)):
            if not one.types[side].keys:
                name = names.unused(subject or "node", taken)
                same = (
                    kind
                    for other, kind in unlisted.items()
                    if kind.name == name or (other.table is not end.table and _share_text(end, other))
                )
                unlisted[end] = one.types[side] = next(same, NodeType(name))
        if len(set(_subjects(one))) == 1 and not any(kind.keys for kind in one.types):
            unlisted[one.ends[1]] = one.types[1] = one.types[0]


def _share_text(one: Column, other: Column) -> bool:
    return not (one.is_whole or other.is_whole) and overlap(one, other) >= 0.5


def _subjects(edges: Edges) -> list[str]:
    first, second = edges.ends
    subjects = [names.subject(end.heading) for end in edges.ends]
    if subjects[0] == subjects[1] or any(kind.keys for kind in edges.types):
        return subjects
    is_typed = all(headings.is_id(end.heading) for end in edges.ends)
    meet_as_text = overlap(first, second) and not (is_typed or first.is_whole)
    return subjects if headings.name_two_kinds(first.name, second.name) and not meet_as_text else ["", ""]


def _in_use(types: Sequence[NodeType], edges: Sequence[Edges], left_out: list[str]) -> list[NodeType]:
    """Nodes with no edges stay if their key is named as an id.

    A build takes them for a misspelling, though, if some edge has a type with no table.
    """
    used = {kind for one in edges for kind in one.types}
    may_be_idle = bool(edges) and all(kind.keys for kind in used)
    kept = [kind for kind in types if kind in used or (may_be_idle and headings.is_id(kind.keys[0].heading))]
    for key in (key for kind in types if kind not in kept for key in kind.keys):
        left_out.append(f'{key.table.title}: left out, as no edge refers to the ids in its "{key.name}"')
    return kept
