"""What a report says besides the run itself."""

from dataclasses import dataclass

from aisim_gui.analysis.explanations.difference import Difference
from aisim_gui.experiments.advice.trials import Advice
from aisim_gui.experiments.designs.table import DesignTable
from aisim_gui.experiments.sweeps.sweep import Axis, Point
from aisim_gui.study.named_inputs import Note


@dataclass(frozen=True)
class Findings:
    """`workload` and `baseline` are names. `axes` and `points` are those of the sweep.

    `notes` are the user's own, and `warnings` are aisim's remarks on the files.
    """

    workload: str = ""
    advice: tuple[Advice, ...] = ()
    baseline: str = ""
    difference: Difference | None = None
    axes: tuple[Axis, ...] = ()
    points: tuple[Point, ...] = ()
    table: DesignTable | None = None
    notes: tuple[Note, ...] = ()
    warnings: tuple[str, ...] = ()
