"""The part that each method can play in a chain, and so which chains are worth forming."""

from collections.abc import Sequence

from ...preprocess.registry import methods, parse_step
from ...preprocess.step import Step

Chain = tuple[Step, ...]

LOCALITY, DEGREE, OTHER_ORDER, PARTS, LOSSY, BLOCKS, MERGED, UNKNOWN = (
    *("locality", "degree", "other order", "parts", "lossy", "blocks", "merged", "unknown"),
)
_ROLES = {
    **dict.fromkeys(("reorder:degree", "reorder:dbg", "reorder:hubsort", "reorder:hubcluster"), DEGREE),
    **dict.fromkeys(("reorder:boba", "reorder:lsh", "reorder:tiering", "reorder:random"), OTHER_ORDER),
    "reorder": LOCALITY,
    "partition": PARTS,
    "reorganize": BLOCKS,
    "reconstruct": MERGED,
}
# An order by degree is stable, so it keeps the locality of the order before it.
_FOLLOWERS = {
    LOCALITY: (DEGREE, LOSSY, BLOCKS, UNKNOWN),
    **dict.fromkeys((DEGREE, OTHER_ORDER), (LOSSY, BLOCKS, UNKNOWN)),
    PARTS: (LOSSY,),
    LOSSY: (LOCALITY, DEGREE, BLOCKS),
}


def role_of(step: Step) -> str:
    return _ROLES.get(step.name, _ROLES.get(step.family, UNKNOWN)) if step.lossless else LOSSY


def all_steps(seed: int) -> list[Step]:
    return [parse_step(step.name, {}, seed) if "seed" in step.parameters else step for step in methods()]


def extensions(chain: Chain, steps: Sequence[Step]) -> list[Chain]:
    roles = set(map(role_of, chain))
    followers = set(_FOLLOWERS.get(role_of(chain[-1]), ())) - roles
    if roles - {LOSSY}:  # it would undo the order before it
        followers.discard(LOCALITY)
    return [(*chain, step) for step in steps if role_of(step) in followers]


def spelled(chain: Sequence[object]) -> str:
    return ", then ".join(map(str, chain))
