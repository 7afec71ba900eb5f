"""The simulator's instruction mix by type, from its count for each PTX line and the PTX itself.

The counts cover the whole run, and include threads that a predicate switched off. They are used for a
kernel only if they account for the instructions that the log gives it.
"""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from ...io.tables.blocks import TextFile
from .launches import Launch, Measures, Run
from .model import INSTRUCTION_CLASSES
from .opcodes import ptx_class

_FILE = "gpgpu_inst_stats.txt"
_COUNT = re.compile(r"(\S+) (\d{1,20}) : (\d{1,20}) ")
_FUNCTION = re.compile(r"\.(?:entry\s+([\w$]+)|func\b)")
_INSTRUCTION = re.compile(r"\{?\s*(?:[\w$]+:\s+)?(@\S+\s+)?([a-z][\w.]*)")


class _Tally(NamedTuple):
    plain: Counter[str]
    guarded: Counter[str]


def _tallies(folder: Path) -> dict[str, _Tally]:
    counts: dict[str, dict[int, int]] = defaultdict(dict)
    for line in TextFile(folder / _FILE).lines():
        if found := _COUNT.match(line.text):
            counts[Path(found[1]).name][int(found[2])] = int(found[3])
    tallies: dict[str, _Tally] = defaultdict(lambda: _Tally(Counter(), Counter()))
    for name, by_line in counts.items():
        kernel = None
        for line in TextFile(folder / name).lines() if (folder / name).is_file() else ():
            text = line.text.partition("//")[0]
            if found := _FUNCTION.search(text):
                kernel = found[1]
            elif kernel and (count := by_line.get(line.number)) and (found := _INSTRUCTION.match(text)):
                tally = tallies[kernel]
                (tally.guarded if found[1] else tally.plain)[ptx_class(found[2])] += count
    return tallies


def _executed(tally: _Tally, launches: list[Launch]) -> Counter[str] | None:
    """The classes of the instructions that took effect, if the counts settle them."""
    passed = round(sum(launch.counters.get("gpu_sim_insn", 0) for launch in launches)) - tally.plain.total()
    skipped = tally.guarded.total() - passed
    if passed < 0 or skipped < 0 or not tally.plain:
        return None
    if all("bin0" in launch.counters for launch in launches) and skipped != sum(
        launch.counters["bin0"] for launch in launches
    ):
        return None
    if not skipped:
        return tally.plain + tally.guarded
    if passed and len(tally.guarded) > 1:  # nothing says which of them were switched off
        return None
    return tally.plain + Counter(dict.fromkeys(tally.guarded, passed))


def add_instruction_mix(run: Run, folder: Path) -> None:
    if not (folder / _FILE).is_file():
        return
    tallies = _tallies(folder)
    for symbol, launches in run.by_symbol().items():
        if executed := _executed(tallies[symbol], launches):
            measures = Measures()
            classes = {name: executed[name] for name in INSTRUCTION_CLASSES if name != "arithmetic"}
            measures.shares("instruction_mix", classes)
            run.kernel_rates[symbol] = measures.rates
        else:
            run.notes.append(f"{_FILE} and the PTX beside it do not account for {symbol}, so they are unused")
