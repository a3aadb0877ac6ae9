"""The file format of a guided tour."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from aisim_gui.spec.core.validation import FORMAT, Format, Name, Spec, validate
from aisim_gui.spec.files.documents import read_document

MAX_CAPTION_LENGTH = 2000
MAX_TOUR_STEPS = 1000
Panel = Literal[
    "workload", "fabric",
    "timeline", "formula", "hot-spots", "roofline", "advice", "compare",
    "designs", "side-by-side", "sweep",
    "operators", "matrix", "serve", "search", "collectives", "kernel-lab",
]  # fmt: skip
# The window's commands that a tour may run. None of them writes a file or loses work.
TourCommand = Literal[
    "advise", "apply-advice", "keep-run", "critical-path", "latency-from-here", "play",
    "whole", "drill-in", "deselect", "undo", "clear", "step-on-graph", "zoom-to-selection", "open-slowest",
]  # fmt: skip


class TourView(Spec):
    """The group that the chip is zoomed to, the timeline's span, and the chip's colours."""

    zoom: str = ""
    span_ns: tuple[float, float] | None = None
    colouring: Literal["load", "latency", "energy", "difference"] = "load"


class TourStep(Spec):
    """One step of a tour. Its actions run in the order of these fields, and then the text in `say` is shown."""

    only_if: Literal["measured", "unmeasured"] | None = None
    open: tuple[Name, ...] = ()
    design: Name | None = None
    workload: Name | None = None
    set: tuple[Name, ...] = ()
    inject: tuple[dict[str, Any], ...] = ()
    select: Name | None = None
    panel: Panel | None = None
    do: tuple[TourCommand, ...] = ()
    view: TourView | None = None
    say: Annotated[str, Field(max_length=MAX_CAPTION_LENGTH)]


class Tour(Spec):
    format: Format = FORMAT
    name: Name
    description: str = ""
    steps: Annotated[tuple[TourStep, ...], Field(min_length=1, max_length=MAX_TOUR_STEPS)]


def load_tour(path: Path) -> Tour:
    return validate(Tour, read_document(path))
