"""The estimates of a chain's speed-up, corrected by the trials of similar chains."""

import math
from collections import defaultdict

from ...preprocess.step import Step
from ...preprocess.traits import Role
from ...workloads.auto.chains import Chain, role_of
from ...workloads.auto.estimates import Gains

_SAME_STEP_MARGIN, _SAME_ROLE_MARGIN = 1.2, 1.3


def _setting(chain: Chain) -> tuple[str | Role, ...]:
    """Where a step gains about alike. Blocks can lose after one kind of order and win after another."""
    return chain[-1].name, *(map(role_of, chain) if role_of(chain[-1]) == Role.BLOCKS else ())


class Forecasts:
    def __init__(self, gains: Gains) -> None:
        self.gains = gains
        self._speedups: dict[Chain, float] = {(): 1.0}
        self._by_role: dict[Role, list[float]] = defaultdict(list)  # of steps by themselves
        self._added: dict[tuple[str | Role, ...], float] = {}  # the most that a last step has added

    def learn(self, chain: Chain, speedup: float) -> None:
        self._speedups[chain], setting = speedup, _setting(chain)
        self._added[setting] = max(speedup / self._speedups[chain[:-1]], self._added.get(setting, 0))
        if len(chain) == 1:
            self._by_role[role_of(chain[0])].append(speedup)

    def _bound_by_role(self, step: Step) -> float:
        """Once two orders of one kind are measured, a third will not do very much better."""
        role = role_of(step)
        kin = self._by_role[role]
        if len(kin) < 2 or role not in (Role.LOCALITY, Role.OTHER_ORDER, Role.PARTS) or not step.cost:
            return math.inf
        if role == Role.LOCALITY:
            return _SAME_ROLE_MARGIN * max(kin)
        # These gain as a side effect, so no more than the orders that are made for it.
        return max([_SAME_STEP_MARGIN * max(kin), *self._by_role[Role.LOCALITY], *self._by_role[Role.DEGREE]])

    def of(self, chain: Chain) -> tuple[float, float]:
        """The likely speed-up and the greatest. All but the last step have been measured."""
        likely, most = self.gains.likely(chain), self.gains.most(chain)
        if len(chain) == 1:
            most = min(most, self._bound_by_role(chain[0]))
        elif added := self._added.get(_setting(chain)):
            likely, most = added, _SAME_STEP_MARGIN * added
        before = self._speedups[chain[:-1]]
        return before * min(likely, most), before * most
