"""A named run that later runs can be compared with."""

from dataclasses import dataclass

from aisim_gui.analysis.result import Result
from aisim_gui.design.revision import Revision

AS_OPENED = "as opened"


@dataclass(eq=False)
class KeptRun:
    """A run has no `result` until it runs again, if it came from a study file or its result was dropped for room."""

    name: str
    revision: Revision
    makespan_ns: float
    result: Result | None = None
