"""The state of the window that a study stores."""

from dataclasses import dataclass
from typing import Literal

from aisim_gui.experiments.operator_query import OperatorQuery, Stage
from aisim_gui.experiments.serving_query import ServingQuery

Colouring = Literal["load", "latency", "energy", "difference"]


@dataclass(frozen=True)
class Views:
    """The open panel, the selection and the view.

    At most one of `transaction`, `place`, `group` and `several` is set. `focus` is the group that the canvas is zoomed
    in on. `load_traffic` is the Fabric panel's choice of traffic, and `serving` the Serve and Search panels' query, if
    they are not the defaults. The four times are simulated on the design `times_design`, or else on
    `times_bundled_die`, or else on the system's own die.
    """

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
    load_traffic: str = ""
    shows_times: bool = False
    times_design: str = ""
    times_bundled_die: str = ""
    serving: ServingQuery | None = None
