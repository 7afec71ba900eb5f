"""The leaders of the search, timed again in turns with the baseline.

The least of many noisy timings is too low, so only these new ones decide whether a gain is beyond the noise.
"""

from ...runtime.phases import progress
from ...workloads.auto.chains import spelled
from ..comparison import FEWEST_PAIRS, SMALLEST_GAIN, judge
from .result import REJECTED
from .search import Search
from .trials import Trial

_MOST_ROUNDS = 25
_CONTENDING = 1.25  # times the best total
_CLEAR_GAIN = 1.1  # what every pair must show, if the budget allows too few for the sign test
_WORTH_RETIMING = 0.05  # of the total


def _is_proven(search: Search, trial: Trial) -> bool:
    """Whether it pays even at the low end of its speed-up."""
    pairs = trial.final if len(trial.final) >= FEWEST_PAIRS else trial.screening + trial.final
    if len(pairs) >= FEWEST_PAIRS:
        baseline, own = zip(*pairs, strict=True)
        lowest, margin = judge(baseline, own, 0).speedup_interval[0], 1.0
    else:
        lowest, margin = min(before / after for before, after in pairs), _CLEAR_GAIN
    nothing = search.baseline_total
    is_faster = len(pairs) > 1 and lowest > 1 and search.total(trial, lowest) * margin < nothing
    return is_faster and search.total(trial) * SMALLEST_GAIN < nothing


def _contenders(search: Search, among: list[Trial]) -> list[Trial]:
    ranked = sorted(among, key=search.total)
    limit = min(
        [search.baseline_total / SMALLEST_GAIN, *(_CONTENDING * search.total(one) for one in ranked[:1])]
    )
    return [one for one in ranked if search.total(one) <= limit]


def _round_seconds(search: Search, finalists: list[Trial]) -> float:
    return search.trials.sample_seconds * (1 + sum(1 / one.speedup for one in finalists))


def _is_at_hand(search: Search, trial: Trial) -> bool:
    """Its graph was let go if others overtook it for a while. Then there must be time to make it again."""
    trials = search.trials
    again = 1.5 * (trials.prep_seconds(trial.chain) + trial.set_up) + FEWEST_PAIRS * _round_seconds(
        search, [trial]
    )
    return not trials.steps_to_run(trial.chain) or search.is_affordable(again)


def _retime(search: Search, finalists: list[Trial]) -> None:
    """The costs that are paid once, where they matter and time allows."""
    trials, rounds = search.trials, FEWEST_PAIRS * _round_seconds(search, finalists)
    matters = trials.set_up > _WORTH_RETIMING * search.baseline_total
    if matters and search.is_affordable(rounds + trials.set_up + trials.run_seconds):
        trials.retime_baseline()
    for trial in finalists:
        once = trials.prep_seconds(trial.chain) + trial.set_up
        matters = once > _WORTH_RETIMING * search.total(trial)
        if matters and search.is_affordable(rounds + 1.5 * (once + trials.run_seconds)):
            trials.retime(trial, [one.chain for one in finalists])


def winner(search: Search) -> Trial | None:
    trials = search.trials
    finalists = _contenders(search, [one for one in search.leaders() if _is_at_hand(search, one)])
    while finalists[1:] and not search.is_affordable(FEWEST_PAIRS * _round_seconds(search, finalists)):
        finalists.pop()
    trials.keep([one.chain for one in finalists])
    if finalists:
        _retime(search, finalists)
    for done in range(_MOST_ROUNDS):
        if done >= FEWEST_PAIRS:
            finalists = _contenders(search, finalists)
            if finalists and _is_proven(search, finalists[0]):
                break
        if not (finalists and search.is_affordable(_round_seconds(search, finalists))):
            break
        progress(f"confirming {spelled(finalists[0].chain)}, round {done + 1}")
        chains = [(), *(one.chain for one in finalists)][:: -1 if done % 2 else 1]
        seconds = {chain: trials.sample(chain) for chain in chains}
        for trial in finalists:
            trial.final.append((seconds[()], seconds[trial.chain]))
    for trial in sorted((one for one in finalists if _is_proven(search, one)), key=search.total):
        progress(f"checking the result of {spelled(trial.chain)}")
        if trials.is_right(trial):
            return trial
        trial.outcome, trial.reason = REJECTED, "its result fails the algorithm's verifier"
    return None
