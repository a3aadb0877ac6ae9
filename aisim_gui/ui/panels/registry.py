"""The workspaces and their tabs. To add a panel, add a row to `PANELS` with a function that builds it.

The command line reads this table too, so Qt and the panels are imported only inside the build functions.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from aisim_gui.ui.panels.result_panel import ResultPanel
    from aisim_gui.ui.widgets.context import Context
    from aisim_gui.ui.widgets.panel import Panel

Workspace = Literal["design", "analyse", "compare", "models"]
WORKSPACES: dict[Workspace, str] = {
    "design": "Say what the chip and its work are",
    "analyse": "Understand one run",
    "compare": "Choose between designs",
    "models": "Price operators and model steps, and serve a model under load",
}


class PanelSpec(NamedTuple):
    """One tab. Its `id` names it in `aisim render --panel`, in tours and in saved studies."""

    id: str
    title: str
    workspace: Workspace
    build: Callable[["Context"], "Panel"]
    lazy: bool = True  # the panel is built when it is first shown
    opens: tuple[str, ...] = ()  # kinds of file that the panel receives, and is brought forward for
    follows: tuple[str, ...] = ()  # kinds of file that the panel receives without being brought forward
    stores: tuple[str, ...] = ()  # fields of `Views` that a lazy panel keeps; a study that sets one builds the panel


def _following_results(panel: "ResultPanel", context: "Context") -> "Panel":
    runs = context.runs
    runs.result_changed.connect(lambda: panel.set_result(runs.result))
    panel.set_result(runs.result)
    return panel


def _timeline(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.timeline.panel import TimelinePanel

    return _following_results(TimelinePanel(context.selection, context.theme), context)


def _formula(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.formula.panel import FormulaPanel

    return _following_results(FormulaPanel(context.selection, context.theme), context)


def _hot_spots(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.hot_spots.panel import HotSpotsPanel

    return _following_results(HotSpotsPanel(context.selection, context.theme), context)


def _roofline(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.roofline.panel import RooflinePanel

    return _following_results(RooflinePanel(context.runs, context.results, context.selection, context.theme), context)


def _advice(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.advice import AdvicePanel

    return AdvicePanel(context.adviser, context.runs, context.selection, context.theme)


def _compare(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.compare import ComparePanel

    return ComparePanel(context.runs, context.results, context.selection, context.colour_mode, context.theme)


def _designs(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.designs.panel import DesignsPanel
    from aisim_gui.viewmodel.designs import DesignsModel

    model = DesignsModel(context.jobs, context.inputs, context.results, context.selection)
    return DesignsPanel(model, context.show_panel, context.theme)


def _side_by_side(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.designs.side_by_side import SideBySidePanel
    from aisim_gui.viewmodel.side_by_side import SideBySideModel

    model = SideBySideModel(context.jobs, context.inputs, context.runs, context.results)
    return SideBySidePanel(model, context.show_panel, context.theme)


def _sweep(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.sweep.panel import SweepPanel
    from aisim_gui.viewmodel.sweep import SweepModel

    model = SweepModel(context.jobs, context.document, context.runs, context.results, context.files, context.selection)
    return SweepPanel(model, context.theme)


def _fabric(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.fabric import FabricPanel
    from aisim_gui.viewmodel.fabric import FabricModel
    from aisim_gui.viewmodel.load_curves import LoadCurvesModel

    curves = LoadCurvesModel(context.jobs, context.document, context.runs, context.inputs, context.selection)
    return FabricPanel(FabricModel(context.jobs, context.runs), curves, context.route_preview, context.theme)


def _operators(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.operators.panel import OperatorsPanel
    from aisim_gui.viewmodel.operator_times import TimesModel
    from aisim_gui.viewmodel.operators import GraphStep

    step = GraphStep(context.jobs, context.document, context.runs, context.files)
    times = TimesModel(
        context.jobs, context.operators, context.inputs, context.files, lambda: context.show_panel("timeline")
    )
    return OperatorsPanel(context.operators, step, times, context.selection, context.theme)


def _matrix(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.matrix.panel import MatrixPanel
    from aisim_gui.viewmodel.matrix import MatrixModel

    return MatrixPanel(MatrixModel(context.jobs, context.operators), context.show_panel, context.theme)


def _serve(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.serving.serve_panel import ServePanel

    return ServePanel(context.served_links, context.show_panel, context.theme)


def _search(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.serving.search_panel import SearchPanel
    from aisim_gui.viewmodel.serving.search import SearchModel

    return SearchPanel(SearchModel(context.jobs, context.served_links.serving), context.show_panel, context.theme)


def _collectives(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.collectives.panel import CollectivesPanel
    from aisim_gui.viewmodel.collectives import CollectivesModel

    return CollectivesPanel(CollectivesModel(context.jobs, context.runs), context.theme)


def _kernel_lab(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.kernel_lab.panel import KernelLabPanel
    from aisim_gui.viewmodel.kernel_checks import KernelChecks
    from aisim_gui.viewmodel.trade_offs import TradeOffsModel

    models = context.jobs, context.document, context.runs, context.selection
    return KernelLabPanel(KernelChecks(*models), TradeOffsModel(*models), context.theme)


def _workload(context: "Context") -> "Panel":
    from aisim_gui.ui.panels.workload.panel import WorkloadPanel
    from aisim_gui.viewmodel.workload.table import WorkloadModel

    return WorkloadPanel(WorkloadModel(context.jobs, context.document, context.runs, context.selection), context.theme)


PANELS = (
    PanelSpec("workload", "Workload", "design", _workload, lazy=False),
    PanelSpec("fabric", "Fabric", "design", _fabric, stores=("load_traffic",)),
    PanelSpec("timeline", "Timeline", "analyse", _timeline, lazy=False),
    PanelSpec("formula", "Actual vs formula", "analyse", _formula),
    PanelSpec("hot-spots", "Hot spots", "analyse", _hot_spots),
    PanelSpec("roofline", "Roofline", "analyse", _roofline),
    PanelSpec("advice", "Advice", "analyse", _advice),
    PanelSpec("compare", "Before and after", "analyse", _compare),
    PanelSpec("designs", "Designs", "compare", _designs),
    PanelSpec("side-by-side", "Side by side", "compare", _side_by_side),
    PanelSpec("sweep", "Sweep", "compare", _sweep),
    PanelSpec(
        "operators", "Operators", "models", _operators, lazy=False, opens=("model", "operators"), follows=("system",)
    ),
    PanelSpec("matrix", "Matrix", "models", _matrix),
    PanelSpec("serve", "Serve", "models", _serve),
    PanelSpec("search", "Search", "models", _search),
    PanelSpec("collectives", "Collectives", "models", _collectives, opens=("log",)),
    PanelSpec("kernel-lab", "Kernel lab", "models", _kernel_lab),
)
FIRST_PANEL = "timeline"
_ALIASES = {"actual-vs-formula": "formula", "hotspots": "hot-spots", "before-and-after": "compare", "chip": "canvas"}


def panel_named(text: str) -> str:
    """Return the id that a user's spelling of a panel stands for, such as "hot-spots" for "Hot spots"."""
    name = "-".join(text.lower().replace("_", " ").split())
    return _ALIASES.get(name, name)
