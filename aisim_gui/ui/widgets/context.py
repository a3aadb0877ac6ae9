"""The models that panels can be built from."""

from collections.abc import Callable
from dataclasses import dataclass

from aisim_gui.study.document.document import Document
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.store import RunStore
from aisim_gui.study.selection import Selection
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.advice import Adviser
from aisim_gui.viewmodel.colour_mode import ColourMode
from aisim_gui.viewmodel.operators import OperatorsModel
from aisim_gui.viewmodel.route_preview import RoutePreview
from aisim_gui.viewmodel.serving.links import ServedLinks


@dataclass(frozen=True)
class Context:
    """The Qt-free models that several parts of the window share, and the current theme.

    Only a panel's `build` function receives a context. It passes the panel the few models that the panel uses.
    """

    jobs: Jobs
    document: Document
    runs: RunController
    results: RunStore
    files: FileStore
    inputs: StudyInputs
    selection: Selection
    route_preview: RoutePreview
    colour_mode: ColourMode
    adviser: Adviser
    operators: OperatorsModel
    served_links: ServedLinks
    show_panel: Callable[[str], object]  # brings a panel and its workspace forward
    theme: Theme
