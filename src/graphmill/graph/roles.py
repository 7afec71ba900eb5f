"""Which columns of an edge table are the source, the target and the weight."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import InputError
from ..runtime.phases import notice

_SOURCE_WORDS = ("src", "source", "from", "origin", "start", "sender", "parent", "citing")
_TARGET_WORDS: tuple[str, ...] = (
    "dst",
    "dest",
    "destination",
    "target",
    "tgt",
    "to",
    "end",
    "receiver",
    "recipient",
)
_TARGET_WORDS += ("child", "cited")
_VERTEX = "(?:node|vertex)?(?:id|idx|index|name)?"
_SOURCE = re.compile(f"{_VERTEX}(?:{'|'.join(_SOURCE_WORDS)}){_VERTEX}")
_TARGET = re.compile(f"{_VERTEX}(?:{'|'.join(_TARGET_WORDS)}){_VERTEX}")
_PAIRS = [("u", "v"), ("i", "j"), ("row", "col"), ("row", "column"), ("head", "tail")]
_PAIRS += [(f"{stem}1", f"{stem}2") for stem in ("id", "node", "vertex", "nodeid")]
# In order of preference.
_WEIGHTS: tuple[str, ...] = (
    "weight",
    "weights",
    "edgeweight",
    "w",
    "wt",
    "cost",
    "length",
    "distance",
    "dist",
)
_WEIGHTS += ("value", "val", "capacity", "strength", "score", "rating")
_ROW_NUMBERS = ("", "unnamed0", "index", "indexlevel0")

Choice = str | int | None
NO_WEIGHT = "none"


class Roles(NamedTuple):
    source: int
    target: int
    weight: int | None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


def _first(pattern: re.Pattern[str], words: Sequence[str], plain: list[str]) -> int | None:
    """With `start`, `end`, `src` and `dst`, the last two are the vertices: earlier words win."""
    matches = [index for index, name in enumerate(plain) if pattern.fullmatch(name)]

    def rank(index: int) -> int:
        return min(place for place, word in enumerate(words) if word in plain[index])

    return min(matches, key=rank, default=None)


def named_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """The source and target columns, if their names say so."""
    plain = [_plain(name) for name in names]
    source, target = _first(_SOURCE, _SOURCE_WORDS, plain), _first(_TARGET, _TARGET_WORDS, plain)
    if source is not None and target is not None:
        return source, target
    return next(((plain.index(a), plain.index(b)) for a, b in _PAIRS if a in plain and b in plain), None)


def _chosen(choice: Choice, role: str, names: Sequence[str]) -> int | None:
    if choice is None:
        return None
    for spelled in (list(names), [name.strip().lower() for name in names]):
        for wanted in (choice, str(choice).lower()):
            if isinstance(choice, str) and wanted in spelled:
                return spelled.index(str(wanted))
    if str(choice).isdecimal() and 1 <= int(choice) <= len(names):
        return int(choice) - 1
    raise InputError(
        f"there is no column {choice!r} for the {role}; give a number from 1 to {len(names)} "
        f"or one of: {', '.join(names)}"
    )


def choose_roles(
    names: Sequence[str], numeric: Sequence[bool], has_names: bool, choices: tuple[Choice, Choice, Choice]
) -> Roles:
    """`choices` are the user's own for the three roles: a name, a number from 1, or None to detect."""
    if len(names) < 2:
        raise InputError(f"an edge table needs two columns, but this has {len(names)}")
    unweighted = str(choices[2]).lower() == NO_WEIGHT and choices[2] is not None
    source, target = _chosen(choices[0], "source", names), _chosen(choices[1], "target", names)
    weight = None if unweighted else _chosen(choices[2], "weight", names)
    plain = [_plain(name) for name in names]
    if weight is None and not unweighted and has_names:
        weight = next((plain.index(word) for word in _WEIGHTS if word in plain), None)
        if len(names) == 2 or weight in (source, target):
            weight = None

    named = named_ends(names) if has_names else None
    free = [index for index in range(len(names)) if index not in (source, target, weight)]
    if has_names and len(free) > 2 and plain[free[0]] in _ROW_NUMBERS:
        free.pop(0)
    guessed = named is None and None in (source, target)
    if source is None:
        source = named[0] if named and named[0] in free else free[0] if free else -1
    free = [index for index in free if index != source]
    if target is None:
        target = named[1] if named and named[1] in free else free[0] if free else -1
    free = [index for index in free if index != target]
    if len({source, target, weight}) < 3 or -1 in (source, target):
        raise InputError("the source, the target and the weight must be three different columns")

    misnamed = (
        _TARGET.fullmatch(plain[source])
        or _SOURCE.fullmatch(plain[target])
        or "weight" in (plain[source], plain[target])
    )
    if has_names and misnamed and choices[:2] == (None, None):
        raise InputError(
            f"the columns {', '.join(names)} have no clear source and target; "
            "pass --source-column and --target-column"
        )
    if not has_names and weight is None and not unweighted and free and numeric[free[0]]:
        weight = free.pop(0)
    if guessed and free:
        weighed = "" if weight is None else f", weighted by {names[weight]!r}"
        notice(
            f"taking edges from {names[source]!r} to {names[target]!r}{weighed}; "
            "--source-column, --target-column and --weight-column choose others"
        )
    elif weight is None and not unweighted and (others := [index for index in free if numeric[index]]):
        notice(f"{names[others[0]]!r} is kept as an edge column; --weight-column makes it the weight")
    return Roles(source, target, weight)


def distinct_names(names: Sequence[str]) -> list[str]:
    """Names for columns that have none, or share one."""
    result: dict[str, None] = {}
    for number, given in enumerate(names, 1):
        name = given or f"column{number}"
        while name in result:
            name = f"{name}_{number}"
        result[name] = None
    return list(result)
