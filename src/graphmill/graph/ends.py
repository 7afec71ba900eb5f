"""Finding the two ends of an edge among a table's columns.

Names propose and values decide: the two ends are of one kind, and their values overlap. Text that two columns
share is strong evidence, whereas numbers meet by chance. Where names and values disagree, or neither settles
it, the error offers each likely reading.
"""

import itertools
from collections.abc import Sequence
from typing import NoReturn

from ..wording import by_interface
from . import headings
from .samples import Column, Ends, Sample
from .spellings import MISSING

_MOST_COMPARED = 30
_WIDE = 8  # columns of numbers


def _overlap(one: Column, other: Column) -> float:
    return len(one.values & other.values) / max(len(one.values | other.values), 1)


def _spread(ends: Ends) -> int:
    return len(ends[0].values | ends[1].values)


def _meet_beyond_chance(one: Column, other: Column) -> bool:
    """For whole numbers. Short ones do not count, since ids and weights both tend to be small."""
    own = [
        {int(cell) for cell in column.values if cell.isdecimal() and 3 < len(cell) < 20}
        for column in (one, other)
    ]
    shared = len(own[0] & own[1])
    return shared >= 10 and shared * (max(own[0] | own[1]) - min(own[0] | own[1])) > 5 * len(own[0]) * len(
        own[1]
    )


def _like_pairs(columns: Sequence[Column]) -> list[Ends]:
    """Those of one kind, by falling overlap."""
    pairs = itertools.combinations(columns[:_MOST_COMPARED], 2)
    return sorted((pair for pair in pairs if pair[0].kind == pair[1].kind), key=lambda pair: -_overlap(*pair))


def may_be_two_kinds(sample: Sample, ends: Ends) -> bool:
    """Whether an id that both columns hold could be two vertices, such as user 1 and item 1."""
    by_chance = any(end.kind == "whole" for end in ends) or all(headings.is_id(end.name) for end in ends)
    return sample.has_names and by_chance and headings.name_two_kinds(ends[0].name, ends[1].name)


def look_like_ratings(sample: Sample, ends: Ends, weight: Column | None) -> bool:
    """With no header to say so: many rows, whose weights are stars."""
    stars = {f"{half / 2:g}" for half in range(1, 21)}
    are_bare = not sample.has_names and all(end.kind == "whole" for end in ends)
    return (
        are_bare
        and weight is not None
        and len(weight.cells) >= 100
        and len(weight.values) > 2
        and weight.values <= stars
    )


def _unsettled(sample: Sample, *likely: Ends) -> NoReturn:
    readings = [sample.reading(ends, may_be_two_kinds(sample, ends)) for ends in likely]
    sample.stop(
        "it is not clear which columns are the two ends of an edge", [*readings, sample.reading(likely[0])]
    )


def _candidates(sample: Sample, free: list[Column], least: int) -> list[Column]:
    """The columns that may hold ids; never fewer than `least`."""

    def labels_rows(column: Column) -> bool:
        others = (other for other in free if other is not column and column.kind == "text")
        return headings.is_row_number(column.name) and not any(_overlap(column, other) for other in others)

    tests = [lambda column: column.kind in ("whole", "text", "empty")]
    if sample.has_names:
        tests.append(lambda column: not headings.is_attribute(column.name))
        tests.append(lambda column: not labels_rows(column))
    for test in tests:
        passed = list(filter(test, free))
        free = passed if len(passed) >= least else free
    return free


def find_other_end(sample: Sample, source: Column | None, target: Column | None, free: list[Column]) -> Ends:
    """One of `source` and `target` is given."""
    (end,) = filter(None, [source, target])
    for pair in headings.pairs(sample.names) if sample.has_names else ():
        ends = sample.columns[pair.source], sample.columns[pair.target]
        if ends[source is None] is end and ends[source is not None] in free:
            return ends
    found = _candidates(sample, free, 1)
    found = [other for other in found if other.kind == "text" and _overlap(other, end)] or found
    readings = [(source or other, target or other) for other in found]
    if len(readings) > 1 and (sample.has_names or end.index > 1):
        _unsettled(sample, *readings)
    return readings[0]


def find_ends(sample: Sample, free: list[Column], index: Sequence[int]) -> Ends:
    """The levels of a data frame's `index` are the ends, unless names say otherwise."""
    _refuse_matrix(sample)
    found, levels = _candidates(sample, free, 2), [column for column in free if column.index in index]
    labels = [one for one in levels if not one.name or (len(levels) == 1 and one.is_unique)]
    if len(rest := [one for one in found if one not in labels]) > 1:
        found, levels = rest, [one for one in levels if one not in labels]
    if sample.has_names and (named := _by_names(sample, free, found)):
        _refuse_ids_by_type(sample, named)
        return named
    if len(levels) > 1:
        found = _candidates(sample, levels, 2)
    ends = _by_values(sample, found) if len(found) > 2 else (found[0], found[1])
    if not sample.has_names:
        if ends[0].kind != ends[1].kind and any(
            one.kind == "decimal" and one not in ends for one in free[:2]
        ):
            _unsettled(sample, (free[0], free[1]), ends)
        return ends
    sides = [headings.side(end.name) for end in ends]
    if sides == [1, 0]:
        return ends[1], ends[0]
    is_reversed = sides[0] == 1 or (sides[1] == 0 and "parent" not in headings.words(ends[1].name))
    if is_reversed or any(headings.is_attribute(end.name) for end in ends):
        _unsettled(sample, ends, (ends[1], ends[0]))
    return ends


def _by_names(sample: Sample, free: list[Column], found: list[Column]) -> Ends | None:
    named = {}
    for pair in headings.pairs(sample.names):
        ends = sample.columns[pair.source], sample.columns[pair.target]
        if all(end in found or (end in free and pair.doubt[0] == 0) for end in ends):
            named[ends] = pair
    intervals = [ends for ends, pair in named.items() if pair.may_be_times and _rise(*ends)]
    likely = [ends for ends in named if ends not in intervals] or intervals
    if not likely:
        return None
    likely = [ends for ends in likely if named[ends].doubt[0] == named[likely[0]].doubt[0]]
    have_stems = named[likely[0]].doubt[0] == 2
    meeting = [ends for ends in likely if _overlap(*ends)]
    are_by_chance = have_stems and all(ends[0].kind != "text" for ends in meeting)
    best, *rest = likely if are_by_chance or not meeting else meeting
    best, *tied = sorted(
        (ends for ends in [best, *rest] if named[ends].doubt == named[best].doubt), key=_spread, reverse=True
    )
    if rivals := tied or _rivals(best, found, have_stems, best in intervals):
        _unsettled(sample, *([best, *tied] if tied else [*rivals[:2], best]))
    return best


def _rise(start: Column, end: Column) -> bool:
    """Whether they could be when something began and ended. An end of 0 has not come yet."""
    if not start.kind == end.kind == "whole":
        return False
    rows = zip(start.cells, end.cells, strict=True)
    known = ((one, other) for one, other in rows if one.isdecimal() and other.isdecimal() and other != "0")
    return all(float(one) <= float(other) for one, other in known)


def _rivals(named: Ends, found: list[Column], have_a_stem: bool, may_be_times: bool) -> list[Ends]:
    """Pairs whose values speak against the one that the names propose."""
    meet, are_unlike = _overlap(*named) > 0, {end.kind for end in named} == {"whole", "text"}
    meet_as_text, are_named_as_ids = meet and named[0].kind == "text", headings.is_id(named[0].name)
    others = [one for one in found if one in named or (headings.side(one.name) is None and one.values)]

    def is_rival(pair: Ends) -> bool:
        is_stronger = _overlap(*pair) > 0 and _spread(pair) >= _spread(named)
        if {*pair} & {*named}:
            return pair[0].kind == "text" and is_stronger and not meet
        is_stronger &= pair[0].kind == "text" or not meet_as_text
        are_ids = all(headings.is_usual(one.name) for one in pair) and not (meet and are_named_as_ids)
        return are_unlike or may_be_times or ((is_stronger or are_ids) and (have_a_stem or not meet))

    may_be_measures = have_a_stem and not (are_named_as_ids or meet_as_text)  # as in `customer,product,q1,q2`
    leading = [(found[0], found[1])] if may_be_measures and not {*found[:2]} & {*named} else []
    return [*filter(is_rival, _like_pairs(others)), *leading]


def _by_values(sample: Sample, found: list[Column]) -> Ends:
    """Of three columns or more. The first two are the ends by convention, unless values speak against it."""
    first, second, third = found[:3]
    leading, pairs = (first, second), _like_pairs(found)
    meeting = [pair for pair in pairs if _overlap(*pair) and pair != leading]
    texts = [pair for pair in meeting if pair[0].kind == "text"]
    if _is_triple(first, second, third) and texts in ([], [(first, third)]):
        return first, third
    if texts and not _overlap(*leading):
        others = [one for one in found if one not in texts[0] and one.values != {"."}]  # as in N-Triples
        are_lesser = first.kind != second.kind and all(len(one.values) <= _spread(texts[0]) for one in others)
        if len(texts) == 1 and (len(others) == 1 or are_lesser):
            return texts[0]
    elif _leading_are_ends(sample, found, meeting):
        return leading
    nearest = sorted(itertools.combinations(found[:3], 2), key=lambda pair: -_overlap(*pair))
    _unsettled(sample, *texts[:1], *nearest, *pairs[:1])


def _is_triple(head: Column, relation: Column, tail: Column) -> bool:
    """A relation is text of few values, between two columns of one kind that have many."""
    if (
        relation.kind != "text"
        or head.kind != tail.kind
        or _overlap(head, relation) + _overlap(relation, tail)
    ):
        return False
    if head.kind == "text":
        return relation.has_fewer_values_than(head, tail)
    # Ratings from 1 to 5 are among the ids of users too.
    are_ratings = tail.has_fewer_values_than(head, times=3) or tail.has_fewer_values_than(relation)
    return _overlap(head, tail) > 0 and len(relation.values) < _spread((head, tail)) and not are_ratings


def _leading_are_ends(sample: Sample, found: list[Column], meeting: list[Ends]) -> bool:
    """`meeting` are the other pairs that overlap."""
    first, second, third = found[:3]
    own, kinds = _overlap(first, second), {first.kind, second.kind}
    # A later column is a label or a measure if it is of another kind, or has few values.
    rivals = [one for one in found[2:] if one.kind in kinds and not one.has_fewer_values_than(second)]
    if headings.words(first.name) == ["id"] and first.is_unique and second.kind == third.kind:
        return False  # the key of a table that joins two others
    if first.kind == third.kind != second.kind == "text" and second.has_fewer_values_than(third):
        return False  # triples whose ends have not met yet
    if kinds == {"whole"} and third.kind == "whole" and not sample.has_names:
        return _is_weighted_edge(first, second, third)
    meeting = [pair for pair in meeting if pair[0].kind in kinds and {*pair} & {*rivals}]
    named_as_ids = [one for one in (first, second, *rivals) if headings.is_id(one.name)]
    if named_as_ids == [first, second] and not may_be_two_kinds(sample, (first, second)):
        return True
    if own:
        return all(2 * _overlap(*pair) <= own for pair in meeting)
    return not rivals or not (sample.has_names or meeting or any(one.kind == "text" for one in rivals))


def _is_weighted_edge(first: Column, second: Column, third: Column) -> bool:
    """Three whole numbers are, unless the first is the row's number or time, or the second a relation."""
    own = _overlap(first, second)
    numbers_rows = first.is_counter and not (second.is_counter and own)
    is_time = not own and len(third.values) > 10 and _overlap(second, third) > 0.3
    if numbers_rows or is_time or _meet_beyond_chance(second, third):
        return _overlap(second, third) <= 2 * own
    is_sorted = len(list(itertools.groupby(second.cells))) == len(second.values) > 2
    is_relation = second.has_fewer_values_than(first, third, times=4) and not is_sorted
    outer = _overlap(first, third)
    return outer <= max(2 * own, 0.1) or not (is_relation or (outer > 0.9 and len(third.values) > 10))


def _refuse_matrix(sample: Sample) -> None:
    """Numbers that are no list of edges: a hollow square, a wide table, or one with a label for each row."""
    corner, *rest = sample.columns
    rows, is_labelled = len(corner.cells), bool(corner.values) and corner.values <= {*sample.names[1:]}
    has_keys = (
        sample.has_names and len(corner.values) == rows > 2 and (corner.kind == "text" or not corner.name)
    )
    body = rest if is_labelled or has_keys else sample.columns
    are_named = sample.has_names and not all(pair.may_be_ids for pair in headings.pairs(sample.names))
    if len(rest) < 2 or are_named or not all(one.kind in ("whole", "decimal", "empty") for one in body):
        return
    is_hollow = rows == len(body) and all(not one.cells[at].strip("0.,") for at, one in enumerate(body))
    are_flags = all(one.values <= {"0", "1"} for one in body) and (rows == len(body) or has_keys)
    if (is_labelled and rows == len(body)) or is_hollow or are_flags or len(body) >= _WIDE:
        cures = [
            by_interface(python="format='matrix', or Graph.from_dense", command_line="--input-format matrix")
        ]
        if {*body[0].cells, *body[1].cells}.isdisjoint(["", *MISSING]) and not (
            has_keys and corner.kind == "text"
        ):
            cures.append(sample.reading((body[0], body[1])))
        sample.stop("this looks like a matrix, not a list of edges", cures)


def _refuse_ids_by_type(sample: Sample, ends: Ends) -> None:
    """With columns such as `src_type` and `dst_type`, each type may number its own vertices."""
    typed = {
        headings.side(one.name): one for one in sample.columns if headings.words(one.name)[1:] == ["type"]
    }
    types: dict[str, str] = {}
    for side, end in enumerate(ends if {0, 1} <= typed.keys() else ()):
        for cell, kind in zip(end.cells, typed[side].cells, strict=False):
            if types.setdefault(cell, kind) != kind:
                has_two = len(typed[0].values) == len(typed[1].values) == 1
                cause = f"id {cell!r} has the types {types[cell]!r} and {kind!r}, and may be two vertices"
                sample.stop(cause, [sample.reading(ends, has_two), sample.reading(ends)])
