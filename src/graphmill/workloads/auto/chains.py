"""The part that each method can play in a chain, and so which chains are worth forming."""

from collections.abc import Sequence

from ...preprocess.step import Step
from ...preprocess.traits import Role

Chain = tuple[Step, ...]

# An order by degree is stable, so it keeps the locality of the order before it.
_FOLLOWERS: dict[Role, tuple[Role, ...]] = {
    Role.LOCALITY: (Role.DEGREE, Role.LOSSY, Role.BLOCKS, Role.UNKNOWN),
    **dict.fromkeys((Role.DEGREE, Role.OTHER_ORDER), (Role.LOSSY, Role.BLOCKS, Role.UNKNOWN)),
    Role.PARTS: (Role.LOSSY,),
    Role.LOSSY: (Role.LOCALITY, Role.DEGREE, Role.BLOCKS),
}


def role_of(step: Step) -> Role:
    return step.role if step.lossless else Role.LOSSY


def extensions(chain: Chain, steps: Sequence[Step]) -> list[Chain]:
    roles = set(map(role_of, chain))
    followers = set(_FOLLOWERS.get(role_of(chain[-1]), ())) - roles
    if roles - {Role.LOSSY}:  # it would undo the order before it
        followers.discard(Role.LOCALITY)
    return [(*chain, step) for step in steps if role_of(step) in followers]


def spelled(chain: Sequence[object]) -> str:
    return ", then ".join(map(str, chain))
