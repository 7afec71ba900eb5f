"""Which tables describe the same nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from ...graph import headings
from . import labels, names
from .keys import is_own_id, overlap
from .samples import Column, Sample


@dataclass(eq=False)
class NodeType:
    """`keys` has the id column of each of its tables, and none if only edges name these nodes."""

    name: str
    keys: list[Column] = field(default_factory=list)

    def among(self, ids: pa.Array) -> pa.Array:
        return pa.concat_arrays([ids[:0], *(key.among(ids) for key in self.keys)]).unique()

    def share_of(self, column: Column) -> float:
        return len(self.among(column.probes)) / max(len(column.probes), 1)

    @property
    def size(self) -> int:
        return len(pa.concat_arrays([key.distinct for key in self.keys]).unique())

    def is_apart_from(self, other: "NodeType") -> bool:
        return not any(self.share_of(key) for key in other.keys)

    def has_another_id_like(self, column: Column) -> bool:
        """A column `isbn_id` refers to the `isbn_id` of the books, and so not to their key."""
        namesakes = (key.table.column(column.heading) for key in self.keys if key.table is not column.table)
        return any(one and one.is_unique and one not in self.keys for one in namesakes)

    def naming(self, column: Column) -> int:
        """How plainly the column is named after it: 2 for `user` or `src_user_id`, 1 for `last_user_id`."""
        said = names.subject(column.heading)
        if not said:
            return 0
        own = {_squashed(name) for key in self.keys for name in (key.table.name, names.subject(key.heading))}
        is_id = headings.is_id(column.name) or not column.is_whole
        if _squashed(said) in own and (is_id or said == names.singular(said)):  # `users` may count them
            return 2
        return int(is_id and any(names.is_about(column.name, key.table.name) for key in self.keys))


def _squashed(name: str) -> str:
    return "".join(names.nouns(name))


def node_types(keys: Sequence[Column], tables: Sequence[Sample]) -> list[NodeType]:
    types: list[NodeType] = []
    called = {key: _called(key, tables) for key in keys}

    def are_named_apart(key: Column, other: Column) -> bool:
        return bool(called[key] and called[other]) and called[key].isdisjoint(called[other])

    for key in sorted(keys, key=lambda key: (_only_labels(key), not is_own_id(key), not called[key])):
        same = [one for one in types if _belongs_to(key, one, are_named_apart(key, one.keys[0]))]
        if not same or (key.meets_by_chance and len(same) > 1 and not _is_settled(key, same)):
            types.append(NodeType(_type_name(key), [key]))
        else:
            max(same, key=lambda one: (one.naming(key), one.share_of(key))).keys.append(key)
    return sorted(types, key=lambda one: min(map(keys.index, one.keys)))


def _called(key: Column, tables: Sequence[Sample]) -> set[str]:
    """The words of its table's name that other tables use for it, as `user_id` and `user_item` do."""
    own, said = {*names.nouns(key.table.name)}, set()
    for table in (one for one in tables if one is not key.table):
        ids = (one.name for one in table.columns if one.heading and one.may_be_ids)
        said |= {noun for name in ids for noun in names.nouns(names.subject(name))[-1:]}
        said |= own if own < {*names.nouns(table.name)} else set()
    return {noun for noun in own & said if not names.is_label(noun)}


def _is_settled(key: Column, types: Sequence[NodeType]) -> bool:
    best, second, *_ = sorted(((one.naming(key), one.share_of(key)) for one in types), reverse=True)
    return best > second


def _type_name(key: Column) -> str:
    is_declared = "(" in names.declared_type(key.heading)  # as in Neo4j's `:ID(Person)`
    return (names.subject(key.heading) if is_declared else "") or names.singular(key.table.name)


def _only_labels(key: Column) -> bool:
    """Whether its table has little else than a label, or than a few numbered classes under any name."""
    others = [column for column in key.table.columns if column is not key]
    are_classes = len(others) == 1 and others[0].is_whole and labels.has_few_classes(others[0])
    return are_classes or (len(others) < 3 and any(labels.task(column, key) for column in others))


def _belongs_to(key: Column, kind: NodeType, are_named_apart: bool) -> bool:
    """Text that two keys share settles it. Numbers meet by chance, so they need more."""
    first = kind.keys[0]
    subjects = [_squashed(names.subject(one.heading)) for one in (key, first)]
    if all("(" in names.declared_type(one.heading) for one in (key, first)):
        return subjects[0] == subjects[1]
    if not (shared := max(overlap(key, other) for other in kind.keys)):
        return False
    if kind.naming(key) == 2:
        return True
    are_unlike = are_named_apart or (all(subjects) and subjects[0] != subjects[1])
    are_unlike |= any(_disagree(key, other) for other in kind.keys)
    if not key.is_whole:
        return shared >= (0.5 if are_unlike else 0.1)
    if are_unlike:
        return False
    is_named_after_it = {*names.nouns(first.table.name)} <= {*names.nouns(key.table.name)}
    if _only_labels(key) or is_named_after_it:
        return True
    if not (key.meets_by_chance or first.meets_by_chance):
        return shared >= 0.1
    if shared < 1 and not (key.heading and first.heading):
        return False
    has_its_own_kind = any(
        subject and is_own_id(one) for subject, one in zip(subjects, (key, first), strict=True)
    )
    are_as_many = len(key.distinct) == len(first.distinct)
    return not _count_their_own_rows(key, first) and (are_as_many or not has_its_own_kind)


def _disagree(key: Column, other: Column) -> bool:
    """Whether a column that both tables have gives most ids two values."""
    for column in key.table.columns:
        if column is not key and column.heading and (namesake := other.table.column(column.name)):
            same = pc.equal(column.ids, namesake.beside(other, key))
            if same.false_count > same.true_count:
                return True
    return False


def _count_their_own_rows(key: Column, other: Column) -> bool:
    """As users 1 to 100 and items 1 to 40 do."""
    if key.numbers is None or other.numbers is None:
        return False
    (low, high), (other_low, other_high) = (pc.min_max(one.numbers).as_py().values() for one in (key, other))
    are_counters = high - low + 1 == len(key.distinct) and other_high - other_low + 1 == len(other.distinct)
    return are_counters and abs(low - other_low) <= 1 and high != other_high
