"""Feed damaged inputs to graphmill's parsers. A failure is saved as TARGET-SEED-CASE, for --case."""

import argparse
import sys

from .harness import Fuzzer
from .targets import OWN_PARSERS, TARGETS


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzzing", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}")
    parser.add_argument("--all", action="store_true", help="by default, only graphmill's own parsers are run")
    parser.add_argument("--seconds", type=float, default=600, help="of processor time, for each target (600)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--case", type=int, help="run only the case with this number")
    parser.add_argument("--case-seconds", type=float, default=30, help="a longer case is a hang (default 30)")
    parser.add_argument("--failures", default="build/fuzzing", help="where failing cases are saved")
    given = parser.parse_args()
    if unknown := [name for name in given.targets if name not in TARGETS]:
        parser.error(f"there is no target {unknown[0]!r}; choose from {', '.join(TARGETS)}")
    extent = {"seconds": given.seconds} if given.case is None else {"cases": 1, "first": given.case}
    failed = False
    with Fuzzer(given.failures, case_seconds=given.case_seconds) as fuzzer:
        for name in given.targets or (TARGETS if given.all else OWN_PARSERS):
            result = fuzzer.run(name, given.seed, **extent)
            counts = ", ".join(f"{count:,} {kind}" for kind, count in sorted(result.counts.items()))
            print(f"{name}: {result.counts.total():,} cases in {result.seconds:.1f} s ({counts})", flush=True)
            for failure in result.failures:
                print(f"  {failure.kind}: {failure.place}: {failure.saved}", flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
