"""The verdict that `aisim run` prints with its transactions."""

import shlex
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from aisim_gui.analysis.explanations.verdict import Verdict
from aisim_gui.experiments.advice.best_change import best_change, best_change_text
from aisim_gui.spec.core.errors import printable
from aisim_gui.spec.core.units import format_time

if TYPE_CHECKING:
    from aisim_gui.experiments.advice.trials import Advice

_MAX_CHANGES_SHOWN = 4


def verdict_text(verdict: Verdict, advice: "Sequence[Advice] | None") -> str:
    """Word a verdict in a few lines. `advice` is None if no change was tried."""
    time = f"Makespan {format_time(verdict.makespan_ns)} ({verdict.time_detail})"
    if verdict.bound is None:
        return time
    lines = [str(verdict.bound), time, f"Slowdown {verdict.slowdown_text} ({verdict.slowdown_detail})"]
    if verdict.recorded_ns:
        lines[1:] = [
            f"Makespan {format_time(verdict.makespan_ns)} ({verdict.against_recorded} the {verdict.time_detail})"
        ]
    if verdict.energy:
        lines.append(str(verdict.energy))
    lines += filter(None, [verdict.spills])
    if verdict.packet_hint:
        lines.append(f"{verdict.packet_hint}; check with --engine packets")
    if advice is None:
        lines.append("Add --advice to find the best next change, which reruns the workload up to 15 times")
    elif best := best_change(advice):
        lines.append("Best next change: {} ({})".format(*best_change_text(advice)))
        flags = " ".join(f"--set {_for_shell(change)}" for change in best.changes)
        lines += [f"  {flags}"] * (len(best.changes) <= _MAX_CHANGES_SHOWN)
    else:
        lines.append("{}. {}".format(*best_change_text(advice)))
    return "\n".join(map(printable, lines))


def _for_shell(word: str) -> str:
    """Quote a word. cmd.exe knows no single quotes, and would take the `>` of a link for a redirection."""
    return '"' + word.replace('"', '""') + '"' if sys.platform == "win32" else shlex.quote(word)
