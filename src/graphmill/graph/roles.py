"""Which columns of an edge table are the source, the target and the weight."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import InputError
from ..runtime.phases import notice

# Each in order of preference.
_SOURCE_WORDS = ["src", "source", "origin", "sender", "parent", "citing", "caller", "from", "start"]
_TARGET_WORDS = ["dst", "dest", "destination", "target", "tgt", "receiver", "recipient", "child", "cited"]
_TARGET_WORDS += ["callee", "to", "end"]
_WEIGHTS = ["weight", "weights", "edgeweight", "w", "wt", "cost", "length", "distance", "dist", "value"]
_WEIGHTS += ["val", "capacity", "strength", "score", "rating"]
_VERTEX = "(?:node|vertex)?(?:id|idx|index|name)?"
_SOURCE = re.compile(f"{_VERTEX}({'|'.join(_SOURCE_WORDS)}){_VERTEX}")
_TARGET = re.compile(f"{_VERTEX}({'|'.join(_TARGET_WORDS)}){_VERTEX}")
_PAIRS = [("u", "v"), ("i", "j"), ("row", "col"), ("row", "column"), ("head", "tail")]
_PAIRS += [(f"{stem}1", f"{stem}2") for stem in ("id", "node", "vertex", "nodeid")]
_OFTEN_TIMES = ("from", "to", "start", "end")
_TIME_WORDS = {"time", "date", "year", "timestamp", "valid", "day", "at", "ts"}
_ROW_NUMBERS = ("", "unnamed0", "index", "indexlevel0", "id", "edgeid")

Choice = str | int | None
NO_WEIGHT = "none"


class Roles(NamedTuple):
    source: int
    target: int
    weight: int | None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


def _first(pattern: re.Pattern[str], words: Sequence[str], plain: list[str]) -> int | None:
    found = [
        (words.index(match[1]), index) for index, match in enumerate(map(pattern.fullmatch, plain)) if match
    ]
    return min(found)[1] if found else None


def _sharing_a_stem(names: Sequence[str]) -> tuple[int, int] | None:
    """Such as `from_address` and `to_address`, or `userSource` and `userTarget`."""
    found: tuple[dict[tuple[str, ...], int], ...] = {}, {}
    for index, name in enumerate(names):
        parts = [part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", name)]
        for stems, words in zip(found, (_SOURCE_WORDS[:-1], _TARGET_WORDS[:-1]), strict=True):
            stem = tuple(part for part in parts if part not in words)
            if stem and len(stem) == len(parts) - 1 and not _TIME_WORDS.intersection(stem):
                stems.setdefault(stem, index)
    return next(((index, found[1][stem]) for stem, index in found[0].items() if stem in found[1]), None)


def named_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """The source and target columns, if their names say so."""
    plain = [_plain(name) for name in names]
    source, target = _first(_SOURCE, _SOURCE_WORDS, plain), _first(_TARGET, _TARGET_WORDS, plain)
    worded = None if source is None or target is None else (source, target)
    if worded and plain[worded[0]] not in _OFTEN_TIMES:
        return worded
    paired = next(((plain.index(a), plain.index(b)) for a, b in _PAIRS if a in plain and b in plain), None)
    leading = [name for name in plain[: min(worded or [0])] if name not in (*_ROW_NUMBERS, *_WEIGHTS)]
    # After two other columns, `from` and `to` are more likely when an edge held than where it led.
    return paired or _sharing_a_stem(names) or (worded if len(leading) < 2 else None)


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
    names: Sequence[str],
    numeric: Sequence[bool],
    has_names: bool,
    choices: tuple[Choice, Choice, Choice],
    unused: Sequence[int] = (),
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
    free = [index for index in range(len(names)) if index not in (source, target, weight, *unused)]
    if has_names and len(free) > 2 and plain[free[0]] in _ROW_NUMBERS and (named or plain[free[0]] != "id"):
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
    if (
        not has_names
        and weight is None
        and not unweighted
        and free
        and free[0] > max(source, target)
        and numeric[free[0]]
    ):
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


def taken_for_weight(names: Sequence[str]) -> str | None:
    """The first of these further columns that a reader would take for the weights."""
    return next((name for name in names if _plain(name) in _WEIGHTS), None)


def distinct_names(names: Sequence[str]) -> list[str]:
    """Names for columns that have none, or share one."""
    result: dict[str, None] = {}
    for number, given in enumerate(names, 1):
        name = given or f"column{number}"
        while name in result:
            name = f"{name}_{number}"
        result[name] = None
    return list(result)
