"""The tabs under the chip."""

from typing import TYPE_CHECKING, Any

from aisim_gui.ui.panels.operators.panel import OperatorsPanel
from aisim_gui.ui.panels.result_panel import ResultPanel
from aisim_gui.ui.panels.timeline.panel import TimelinePanel
from aisim_gui.ui.panels.workload import WorkloadTable
from aisim_gui.ui.widgets.lazy import Lazy

if TYPE_CHECKING:
    from aisim_gui.ui.panels.advice import AdvicePanel
    from aisim_gui.ui.panels.collectives.panel import CollectivesPanel
    from aisim_gui.ui.panels.compare import ComparePanel
    from aisim_gui.ui.panels.fabric import FabricPanel
    from aisim_gui.ui.panels.kernel_lab.panel import KernelLabPanel
    from aisim_gui.ui.panels.sweep import SweepPanel
    from aisim_gui.ui.shell.window import MainWindow

PANEL_TITLES = {
    "timeline": "Timeline",
    "formula": "Actual vs formula",
    "hot-spots": "Hot spots",
    "advice": "Advice",
    "compare": "Compare",
    "sweep": "Sweep",
    "fabric": "Fabric",
    "operators": "Operators",
    "collectives": "Collectives",
    "kernel-lab": "Kernel lab",
    "workload": "Workload",
}


def panels_of(window: "MainWindow") -> dict[str, Any]:
    """Each has a `set_theme`. The lazy ones import what they need when they are first shown."""
    session, theme = window.session, window.theme

    def following_results(kind: type[ResultPanel]) -> ResultPanel:
        panel = kind(session.selection, window.theme)
        session.runs.result_changed.connect(lambda: panel.set_result(session.runs.result))
        panel.set_result(session.runs.result)
        return panel

    def formula() -> ResultPanel:
        from aisim_gui.ui.panels.formula.panel import FormulaPanel

        return following_results(FormulaPanel)

    def hot_spots() -> ResultPanel:
        from aisim_gui.ui.panels.hot_spots.panel import HotSpotsPanel

        return following_results(HotSpotsPanel)

    def advice() -> "AdvicePanel":
        from aisim_gui.ui.panels.advice import AdvicePanel

        return AdvicePanel(session, window.adviser, window.theme)

    def compare() -> "ComparePanel":
        from aisim_gui.ui.panels.compare import ComparePanel

        return ComparePanel(session, window.tinting, window.theme)

    def sweep() -> "SweepPanel":
        from aisim_gui.ui.panels.sweep import SweepPanel

        return SweepPanel(session, window.theme)

    def fabric() -> "FabricPanel":
        from aisim_gui.ui.panels.fabric import FabricPanel

        return FabricPanel(session, window.aim, window.theme)

    def collectives() -> "CollectivesPanel":
        from aisim_gui.ui.panels.collectives.panel import CollectivesPanel

        panel = CollectivesPanel(session, window.theme)
        panel.controls.open_log.clicked.connect(window.files.ask_and_open)
        return panel

    def kernel_lab() -> "KernelLabPanel":
        from aisim_gui.ui.panels.kernel_lab.panel import KernelLabPanel

        return KernelLabPanel(session, window.theme)

    panels = (
        following_results(TimelinePanel),
        *map(Lazy[Any], (formula, hot_spots, advice, compare, sweep, fabric)),
        OperatorsPanel(theme, session.jobs.runner.submit),
        Lazy(collectives),
        Lazy(kernel_lab),
        WorkloadTable(session, theme),
    )
    return dict(zip(PANEL_TITLES, panels, strict=True))
