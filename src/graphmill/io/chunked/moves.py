"""Between two builds a table's column may be renamed, but it may not take the place of another."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from ...wording import first_few, printable

_MOST_SHOWN = 8


def has_moved(now: Sequence[str], before: Sequence[str], known: Collection[str]) -> bool:
    """Whether one of the `known` columns stands where another did."""
    return any(
        one != old and one.casefold() in {other.casefold() for other in known if other != old}
        for one, old in zip(now, before, strict=False)
    )


def listed(columns: Sequence[str]) -> str:
    return first_few([*map(repr, columns)], _MOST_SHOWN)


def _ends(types: Mapping[str, Any], end_types: list[str]) -> list[list[str]]:
    """Whatever the relations are called."""
    alike = (own for kind, own in types.items() if kind.split(":")[::2] == end_types)
    return [pair for own in alike for pair in own.get("ends", ())]


def turned_edges(now: Mapping[str, Any], before: Mapping[str, Any], go_both_ways: bool) -> Iterator[str]:
    """Given the `types` of two records, the edges whose end columns have changed places."""
    for kind, own in now.items():
        end_types = kind.split(":")[::2]
        if go_both_ways and len(set(end_types)) == 1:
            continue
        ours, theirs = _ends(now, end_types), _ends(before, end_types)
        gone = [pair for pair in theirs if theirs.count(pair) > ours.count(pair)]
        for pair in (pair for pair in own.get("ends", ()) if ours.count(pair) > theirs.count(pair)):
            if old := next((old for old in gone if has_moved(pair, old, old)), None):
                edges = "the edges" if kind == "_N:_E:_N" else f"the edges {printable(kind)}"
                yield f"{edges} go from {pair[0]!r} to {pair[1]!r}, and went from {old[0]!r} to {old[1]!r}"
