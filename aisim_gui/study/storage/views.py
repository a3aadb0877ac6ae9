"""How a study was being looked at."""

from dataclasses import dataclass
from typing import Literal

from aisim_gui.experiments.operator_query import OperatorQuery, Stage

Colouring = Literal["load", "latency", "difference"]


@dataclass(frozen=True)
class Views:
    """`transaction`, `place`, `group` or `several` is selected, and `focus` is the group that was drilled into."""

    panel: str = "timeline"
    focus: str = ""
    colouring: Colouring = "load"
    shows_text: bool = False
    transaction: str | None = None
    place: str | None = None
    group: str | None = None
    several: tuple[str, tuple[str, ...]] | None = None
    window_ns: tuple[float, float] | None = None
    bookmarks_ns: tuple[float, ...] = ()
    pins: tuple[str, ...] = ()
    question: OperatorQuery | None = None
    stage: Stage | None = None
