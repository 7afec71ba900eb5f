"""What the names of a table's columns suggest. The values have the last word: see `roles`."""

import functools
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

Choice = str | int | None  # of a column: its name, or its number from 1

_SOURCES = {"src", "source", "origin", "sender", "parent", "citing", "from", "start"}
_TARGETS = {"dst", "dest", "destination", "target", "tgt", "receiver", "recipient", "child", "cited"}
_TARGETS |= {"to", "end"}
_OFTEN_TIMES = {"from", "to", "start", "end"}
_PAIRS = {("u", "v"), ("i", "j"), ("row", "col"), ("row", "column"), ("head", "tail"), ("subject", "object")}
_PAIRS |= {("s", "o"), ("h", "t"), ("subj", "obj"), ("left", "right"), ("first", "second"), ("who", "whom")}
_PAIRS |= {("init", "term")}
_NUMBERINGS = {("1", "2"), ("0", "1"), ("a", "b")}
_VERTEX = {"node", "vertex", "id", "idx", "index", "name", "key"}
WEIGHTS = ("weight", "weights", "edgeweight")
_LIKE_WEIGHTS = {"w", "wt", "cost", "length", "distance", "dist", "value", "val", "capacity", "strength"}
_LIKE_WEIGHTS |= {"score", "rating"}
_RELATIONS = {"type", "label", "kind", "relation", "relationship", "rel", "predicate", "interaction"}
_MEASURES = {"time", "timestamp", "ts", "date", "year", "day", "since", "at", "valid", "count", "amount"}
_MEASURES |= {"price", "quantity", "port", "lat", "lng", "lon", "latitude", "longitude", "bytes", "packets"}
_MEASURES |= {"hour", "week", "month", *WEIGHTS, *_LIKE_WEIGHTS}
# Each is of the same kind as whatever it stands beside.
_KIN = {"friend", "follower", "follows", "followed", "following", "neighbor", "neighbour", "contact", "knows"}
_KIN |= {"manager", "boss", "partner", "peer", "parent", "child", "other", "next", "link", "cites"}
_KIN |= {"reference", "loser", "opponent"}
_COMMON = {"user", "item", "title", "class", *_VERTEX, *_SOURCES, *_TARGETS, *_RELATIONS, *_MEASURES, *_KIN}

_GLUED = re.compile(
    rf"(node|vertex)?({'|'.join(sorted(_SOURCES | _TARGETS))})(node|vertex)?(id|idx|index|name)?"
)
# As Neo4j, Neptune and RecBole write them.
_TYPES = "int|long|float|double|boolean|bool|byte|short|char|string|point|duration|token|(local)?(date|time)+"
_TYPED = re.compile(rf"(.+):({_TYPES})(_seq|\[\]|\(\w+\))?", re.IGNORECASE)
_ROLE = re.compile(r"(.*):((START_|END_)?ID|TYPE|LABEL)(\((.*)\))?")


class Pair(NamedTuple):
    """Two columns that are named as ends. The lower `doubt` is, the more plainly."""

    doubt: tuple[int, int]
    source: int
    target: int
    may_be_times: bool
    may_be_ids: bool  # as `user1` and `user2`, or `u` and `v`, may well be


def bare(name: str) -> str:
    """Without a type suffix."""
    if role := _ROLE.fullmatch(name):
        return role[1] or role[2]
    return typed[1] if (typed := _TYPED.fullmatch(name)) else name


def words(name: str) -> list[str]:
    return list(_words(name))


@functools.lru_cache(maxsize=1024)  # each name is judged in many ways
def _words(name: str) -> tuple[str, ...]:
    name = role[2] if (role := _ROLE.fullmatch(name)) else bare(name)
    found = re.findall(r"[^\W\d_]+|\d+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name[:200]).lower())
    glued = (
        _GLUED.fullmatch(word) or re.fullmatch("(user|item|node|movie|edge)(id)|(.*)", word) for word in found
    )
    return tuple(part for match in glued if match for part in match.groups() if part)


def subject(name: str) -> list[str]:
    """What a column of ids is about: `user` for `src_user_id`, and `Actor` for `:START_ID(Actor)`."""
    if (role := _ROLE.fullmatch(name)) and role[5]:
        return [role[5]]
    return [word for word in words(name) if word not in _VERTEX | _SOURCES | _TARGETS and not word.isdigit()]


def side(name: str) -> int | None:
    """0 for the name of a source, 1 for that of a target."""
    found = set(words(name))
    return 0 if found & _SOURCES else 1 if found & _TARGETS else None


def is_id(name: str) -> bool:
    return bool({"id", "key", "uuid", "guid", "node", "vertex"} & {*words(name)[:1], *words(name)[-1:]})


def is_row_number(name: str) -> bool:
    return "".join(words(name)) in ("", "unnamed0", "index", "edgeid")


def is_weight(name: str) -> bool:
    return (plain := "".join(words(name))) in WEIGHTS or plain in _LIKE_WEIGHTS


def is_attribute(name: str) -> bool:
    """Such as `weight`, `start_time` or `relation`, which names no vertex."""
    last = "".join([word for word in words(name) if not word.isdigit() and len(word) > 1][-1:])
    found = set(words(name))
    return is_weight(name) or last in _MEASURES | _RELATIONS or bool(found & _RELATIONS and found & _VERTEX)


def is_usual(name: str) -> bool:
    found = words(name)
    return is_id(name) if len(found) in (2, 3) else len(found) == 1 and found[0] in _COMMON


def name_two_kinds(source: str, target: str) -> bool:
    """Whether the names are of different things, as `user` and `item` are; `user` and `friend` are not."""
    subjects = subject(source), subject(target)
    if all(map(_ROLE.fullmatch, (source, target))):
        return subjects[0] != subjects[1]
    nouns = [[word for word in own if len(word) > 1][-1:] or own for own in subjects]
    if pairs([source, target]) or nouns[0] == nouns[1]:
        return False
    shortest = 1 if is_id(source) and is_id(target) else 3
    return all(len("".join(own)) >= shortest and not _KIN.intersection(own) for own in subjects)


def _doubt(source: list[str], target: list[str]) -> int | None:
    """0 for words such as `src` and `dst`; 1 for those with other uses; 2 where they qualify a stem."""
    own = [word for word in source if word not in _VERTEX], [word for word in target if word not in _VERTEX]
    differing = [(one, other) for one, other in zip(*own, strict=False) if one != other]
    if len(own[0]) != len(own[1]) or len(differing) != 1:
        return None
    ((one, other),) = differing
    acts = re.fullmatch(r"(.{3,})[eo]r \1(ee|ed|ing)", f"{one} {other}")  # follower and followee
    if not (acts or (one in _SOURCES and other in _TARGETS) or (one, other) in _PAIRS | _NUMBERINGS):
        return None
    if len(own[0]) > 1:
        return 2
    return int(len(one) == 1 or (bool({one, other} & _OFTEN_TIMES) and len(source) == 1))


def pairs(names: Sequence[str]) -> list[Pair]:
    """The likeliest first."""
    spelled = {at: words(name) for at, name in enumerate(names[:200]) if not is_attribute(name)}
    found = []
    for (source, one), (target, other) in itertools.permutations(spelled.items(), 2):
        if (doubt := _doubt(one, other)) is not None and not (one[0].isdigit() and len(one) == 1):
            ranks = (1, 0, 2) if doubt == 2 else (0, 1, 2)  # `source` before `source_id`, but not with a stem
            extra = max(ranks[0 if not _VERTEX & {*own} else 1 if "id" in own else 2] for own in (one, other))
            found.append(
                Pair(
                    (doubt, extra),
                    source,
                    target,
                    {*one, *other} <= _OFTEN_TIMES,
                    any(len(word) == 1 for word in one),
                )
            )
    return sorted(found)


def distinct_names(names: Sequence[str]) -> list[str]:
    """Names for columns that have none, or share one."""
    result: dict[str, None] = {}
    for number, given in enumerate(names, 1):
        name = given or f"column{number}"
        while name in result:
            name = f"{name}_{number}"
        result[name] = None
    return list(result)
