"""A named run that later runs can be compared with."""

from dataclasses import dataclass

from aisim_gui.analysis.result import Result
from aisim_gui.design.revision import Revision

AS_OPENED = "as opened"


@dataclass(eq=False)
class KeptRun:
    """A study file stores only a run's inputs, so a run from one has no `result` until it has run again."""

    name: str
    revision: Revision
    makespan_ns: float
    result: Result | None = None
