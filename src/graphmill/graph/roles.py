"""Which columns of an edge table are the source, the target and the weight."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array
from ..wording import first_few, shortened
from . import headings
from .build import EdgeList
from .columns import checked_columns
from .edge_order import InputRows
from .ends import find_ends, find_other_end, look_like_ratings, may_be_two_kinds
from .graph import Graph
from .headings import Choice
from .ids import IdColumn, Ids, number_ids
from .origin import Origin
from .samples import Column, Ends, Sample

NO_WEIGHT = "none"


class Roles(NamedTuple):
    source: int
    target: int
    weight: int | None


def declines_weights(choice: Choice) -> bool:
    return isinstance(choice, str) and choice.lower() == NO_WEIGHT


def _chosen(sample: Sample, choice: Choice, role: str) -> Column | None:
    if choice is None:
        return None
    for spell in (str, headings.bare, lambda name: headings.bare(name).strip().lower()):
        found = [
            one for one in sample.columns if isinstance(choice, str) and spell(one.name) == spell(choice)
        ]
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are named {choice!r}; give the {role}'s number, from 1")
        if found:
            return found[0]
    if str(choice).isdecimal() and 1 <= int(choice) <= len(sample.columns):
        return sample.columns[int(choice) - 1]
    names = first_few([shortened(name, 40) for name in sample.names if name], 30)
    raise InputError(
        f"there is no column {choice!r} for the {role}; give a number from 1 to {len(sample.columns)}"
        + (f" or one of: {names}" if names else "")
    )


def _choose_roles(sample: Sample, choices: Sequence[Choice], index: Sequence[int]) -> Roles:
    """`choices` are the user's own: a name, a number from 1, or None. `index` is that of a data frame."""
    unweighted = declines_weights(choices[2])
    source, target = _chosen(sample, choices[0], "source"), _chosen(sample, choices[1], "target")
    weight = None if unweighted else _chosen(sample, choices[2], "weight")
    given = [one for one in (source, target, weight) if one]
    is_framed = any(sample.names) and not sample.has_names  # as `,0,1`, whose first column numbers the rows
    spare = [
        one
        for one in sample.columns
        if not one.name and ((is_framed and one.kind == "whole") or (one.cells and not any(one.cells)))
    ]
    free = [one for one in sample.columns if one not in given and one not in spare]
    if len(free) < (source is None) + (target is None) or len(set(given)) < len(given):
        raise InputError("an edge table needs different columns for the source, the target and any weight")
    if not (source and target):
        is_open = not (source or target)
        source, target = (
            find_ends(sample, free, index) if is_open else find_other_end(sample, source, target, free)
        )
    if not (weight or unweighted):
        weight = _weight(
            sample, [one for one in free if one not in (source, target)], max(source.index, target.index)
        )
    return Roles(source.index, target.index, weight.index if weight else None)


def _weight(sample: Sample, free: list[Column], last_end: int) -> Column | None:
    """Of several such as `distance` and `cost`, none: a weighted job then asks which."""
    if not sample.has_names:
        return next((one for one in free[:1] if one.index > last_end and one.has_numbers), None)
    plain = [one for one in free if "".join(headings.words(one.name)) in headings.WEIGHTS]
    likely = plain or [one for one in free if headings.is_weight(one.name) and one.has_numbers]
    return likely[0] if len(likely) == 1 else None


class Reading(NamedTuple):
    """How a table is read as edges. `are_ends_given` if the caller named both columns."""

    sample: Sample
    roles: Roles
    are_ends_given: bool

    @classmethod
    def of(cls, sample: Sample, choices: Sequence[Choice], index: Sequence[int] = ()) -> "Reading":
        return cls(sample, _choose_roles(sample, choices, index), None not in choices[:2])

    @property
    def ends(self) -> Ends:
        return self.sample.columns[self.roles.source], self.sample.columns[self.roles.target]

    @property
    def weight_name(self) -> str | None:
        return (
            None if self.roles.weight is None else headings.bare(self.sample.names[self.roles.weight]) or None
        )

    def require_one_kind(self, batches: Iterable[Sequence[Array]], ids: Ids) -> None:
        """User 1 is not item 1, unless the caller has said so. A batch is the positions of both ends."""
        sample, ends = self.sample, self.ends
        weight = None if self.roles.weight is None else sample.columns[self.roles.weight]
        if self.are_ends_given or not (
            may_be_two_kinds(sample, ends) or look_like_ratings(sample, ends, weight)
        ):
            return
        is_source, is_target, edges = np.zeros(len(ids), np.bool_), np.zeros(len(ids), np.bool_), 0
        for sources, targets in batches:
            is_source[sources], is_target[targets], edges = True, True, edges + len(sources)
        is_both = is_source & is_target
        if not sample.has_names and (edges < 5 * len(ids) or is_both.mean() > 0.75):
            return  # among many edges of one kind of vertex, most vertices are at both ends
        for shared in ids.values[np.flatnonzero(is_both)[:1]].tolist():
            both = " and ".join(
                repr(end.name) if sample.has_names else f"column {end.index + 1}" for end in ends
            )
            readings = sample.reading(ends, bipartite=True), sample.reading(ends)
            sample.stop(f"{both} both hold the id {shared!r}, which may be two vertices or one", readings)

    def says_directed(self, name: str, parts: Iterable[Any], cure: str) -> bool:
        """False if the column, such as Gephi's `Type`, says that the edges are undirected."""
        word = {"type": "undirected", "direction": "undirected", "directed": "false"}.get(name.lower())
        found = {
            str(one).lower()
            for part in (parts if word else ())
            for one in part.unique().drop_null().to_pylist()
        }
        if word in found and len(found) > 1 and not self.are_ends_given:
            cause = f"its column {name!r} says that only some edges are undirected"
            self.sample.stop(
                cause, [cure, f"{self.sample.reading(self.ends)}  (each row is a directed edge)"]
            )
        return found != {word}

    def edge_list(
        self, ends: list[IdColumn], weights: Array | None, columns: dict[str, Array], directed: bool
    ) -> EdgeList:
        """It empties `ends`, and reuses their memory."""
        ids = number_ids(ends, consume=True)
        self.require_one_kind([ends], ids)
        origin = Origin(weight_name=self.weight_name)
        return EdgeList(ids, ends.pop(0), ends.pop(), weights, columns, directed=directed, origin=origin)

    def of_two_types(
        self,
        ends: list[IdColumn],
        weights: Array | None,
        columns: dict[str, Any],
        directed: bool,
        labels: Any = None,
    ) -> Graph:
        """The types are named after the two columns, where those tell them apart."""
        from .hetero import assemble

        types = ["_".join(headings.subject(self.sample.names[end])) for end in self.roles[:2]]
        if not all(types) or types[0] == types[1]:
            types = ["source", "target"]
        relation = types[0], "edge", types[1]
        sides = [[end] for end in ends]  # each becomes positions
        vertices = {kind: number_ids(side) for kind, side in zip(types, sides, strict=True)}
        own, rows = checked_columns(columns, len(ends[0]), "edge"), InputRows(labels)
        graph: Graph = assemble(
            vertices, {relation: (sides[0][0], sides[1][0])}, {}, {relation: own}, rows=rows
        )
        graph = graph if weights is None else graph._with_weights(weights, self.weight_name)
        return graph if directed else graph.to_undirected()


def other_names(names: Sequence[str], roles: Sequence[int | None]) -> dict[int, str]:
    """By place, a name of its own for each column that has no role."""
    named = headings.distinct_names([f"\0{at}" if at in roles else name for at, name in enumerate(names)])
    return {at: name for at, name in enumerate(named) if at not in roles}
