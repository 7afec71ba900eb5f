"""Which nodes a column of ids refers to."""

from collections.abc import Sequence

import pyarrow.compute as pc

from ...errors import InputError
from ...graph import headings
from . import labels, names
from .keys import Pair, are_plain, is_row_number
from .node_types import NodeType
from .samples import Column


def references(
    columns: Sequence[Column], types: Sequence[NodeType], key: Column | None = None
) -> dict[Column, NodeType]:
    """The columns that plainly hold the ids of a type. `key` is their table's, if it lists nodes."""
    found = {}
    for column in columns:
        if column.may_be_ids and not (is_row_number(column) or (key and _describes(column, key))):
            fitting = [one for one in types if column not in one.keys and _refers(column, one, key)]
            fitting = [one for one in fitting if not one.has_another_id_like(column)]
            if fitting:
                found[column] = max(fitting, key=lambda one: _fit(column, one))
    return found


def _fit(column: Column, kind: NodeType) -> tuple[int, float, int]:
    return kind.naming(column), round(kind.share_of(column), 2), -kind.size


def _describes(column: Column, key: Column) -> bool:
    """A label, or a name for display, which is often the id again."""
    repeats_the_id = pc.equal(column.ids, key.ids).true_count > len(column.values) / 2
    is_shown = "".join(headings.words(column.heading)) in ("label", "name")
    return repeats_the_id or is_shown or labels.task(column, key) is not None


def _refers(column: Column, kind: NodeType, key: Column | None) -> bool:
    """Numbers overlap by chance, so where ids are dense it takes a name to make edges of a column."""
    name = column.heading
    if kind.naming(column):
        # The `age` in `ages` is no id, and a unique `shop_book_id` in `books` is the book's own.
        is_own = key in kind.keys and column.is_whole and not _is_kin(name)
        return kind.share_of(column) >= 0.5 and not (
            is_own and (column.is_unique or not names.holds_ids(name))
        )
    if not all(one.meets_by_chance for one in kind.keys):
        hits = len(kind.among(column.probes))
        if column.is_whole:
            return hits >= max(0.8 * len(column.probes), 3) and spreads_over(column, kind)
        return hits >= max(0.8 * len(column.probes), 1 if names.holds_ids(name) else 2)
    if name:
        is_own = key in kind.keys and _is_kin(name)
        return is_own and kind.share_of(column) >= 0.9
    return not key and kind.share_of(column) >= 0.9 and spreads_over(column, kind)


def _is_kin(name: str) -> bool:
    """Such as `manager_id` or `reports_to`, of the kind of its own row. `following` may be a count."""
    found = headings.words(name)
    if found[1:] == ["to"]:
        return not headings.is_attribute(found[0])
    own = [word for word in found if word.isalpha() and len(word) > 2 and not headings.is_id(word)][-1:]
    is_relative = any(
        headings.side(word) is None and not headings.name_two_kinds("thing", word) for word in own
    )
    return names.holds_ids(name) and (own == ["parent"] or (is_relative and bool(names.subject(name))))


def spreads_over(column: Column, kind: NodeType) -> bool:
    """Ratings from 1 to 5 are all among the ids 1 to 1,000, but reach few of them."""
    key = kind.keys[0]
    if key.numbers is None or column.numbers is None:
        return True
    return len(column.distinct) > 1 and pc.max(column.numbers).as_py() >= pc.quantile(key.numbers)[0].as_py()


def types_of_ends(ends: Pair, types: Sequence[NodeType], claimed: set[NodeType]) -> list[list[NodeType]]:
    """For each end, the types whose tables hold its ids. Other columns are named after the `claimed` ones."""
    named = [
        _named(end, types) or hinted for end, hinted in zip(ends, _by_file_name(ends, types), strict=True)
    ]
    are_two_kinds = headings.name_two_kinds(*(end.heading for end in ends))
    result = []
    for end, own, other in zip(ends, named, reversed(named), strict=True):
        fitting = own or [one for one in types if _may_hold(one, end, ends)]
        fitting = [one for one in fitting if not one.has_another_id_like(end)]
        if not own and other and are_two_kinds:  # item 1 is not user 1
            fitting = [one for one in fitting if not (one in claimed and end.meets_by_chance)]
        elif not own and other and not are_plain(ends):  # `friend_id` is as `user_id`
            fitting = [one for one in fitting if one in other] or fitting
        result.append(_covering(end, _best(end, fitting), types) if fitting else [])
    if not are_two_kinds and not any(named) and ends[0].share_in(ends[1]):  # both hold the same nodes
        return [own or other for own, other in zip(result, reversed(result), strict=True)]
    return result


def _named(end: Column, types: Sequence[NodeType]) -> list[NodeType]:
    best = max((one.naming(end) for one in types), default=0)
    named = [one for one in types if best and one.naming(end) == best]
    is_beyond_doubt = best == 2 and not any(one.share_of(end) for one in types)
    return [one for one in named if is_beyond_doubt or one.share_of(end)]


def _by_file_name(ends: Pair, types: Sequence[NodeType]) -> list[list[NodeType]]:
    """`user_buys_item` goes from users to items, and `user_follows` from users, if the ids agree."""
    said = [
        one
        for noun in names.nouns(ends[0].table.name)
        for one in types
        if any(names.nouns(key.table.name) == [noun] for key in one.keys)
    ]
    hinted = [said[:1], said[1:][-1:]]
    return [[one for one in own if one.share_of(end) == 1] for end, own in zip(ends, hinted, strict=True)]


def _may_hold(kind: NodeType, end: Column, ends: Pair) -> bool:
    if end.is_whole and headings.name_two_kinds(*(one.heading for one in ends)):
        return kind.share_of(end) >= 0.9 and spreads_over(end, kind)
    return kind.share_of(end) > 0


def _best(end: Column, fitting: Sequence[NodeType]) -> NodeType:
    best, *others = sorted(fitting, key=lambda one: _fit(end, one), reverse=True)
    for other in others:
        # The smaller table is meant if so many ids of the larger would hardly all be in it.
        chance = min(best.size / other.size, 1) ** len(end.probes)
        if other.share_of(end) == best.share_of(end) and chance > 0.01 and not best.is_apart_from(other):
            first, second = (one.keys[0].table.title for one in (best, other))
            raise InputError(
                f'{end.table.title}: the ids in "{end.name}" may be those of {first} or of {second}; '
                f'name the column after its table, as in "{best.name}_id", or leave one of the two out'
            )
    return best


def _covering(end: Column, first: NodeType, types: Sequence[NodeType]) -> list[NodeType]:
    """With the other types that hold the rest of its ids."""
    chosen, rest = [first], end.probes
    fitting = [one for one in types if not end.is_whole or bool(one.naming(end)) == bool(first.naming(end))]
    for other in sorted(fitting, key=lambda one: -one.share_of(end)):
        rest = rest.filter(pc.invert(pc.is_in(rest, chosen[-1].among(rest))))
        is_distinct = not end.is_whole or all(other.is_apart_from(one) for one in chosen)
        if len(other.among(rest)) and is_distinct:
            chosen.append(other)
    return chosen
