"""Reading how the window is being looked at, for a study, and putting that back."""

from dataclasses import asdict, fields
from typing import TYPE_CHECKING

from aisim_gui.study.storage.views import Views

if TYPE_CHECKING:
    from aisim_gui.ui.shell.window import MainWindow


def views_of(window: "MainWindow") -> Views:
    selection, chip = window.session.selection, window.session.runs.chip
    return Views(
        window.panel_name,
        chip.floorplan.names[window.canvas.focus] if chip else "",
        window.tinting.colouring,
        not window.text.isHidden(),
        window_ns=selection.window_ns,
        bookmarks_ns=selection.bookmarks_ns,
        pins=selection.pins,
        question=window.operators.study.question,
        stage=window.operators.controls.stage,
        **(selection.by_name(chip) if chip else {}),
    )


def show_views(window: "MainWindow", views: Views) -> None:
    """Call it once the study's run is in."""
    selection, chip = window.session.selection, window.session.runs.chip
    if views.question:
        window.operators.ask(**{field.name: getattr(views.question, field.name) for field in fields(views.question)})
    step = window.session.document.draft.step
    is_decode = views.stage == "decode" if views.stage else step is not None and step.title.endswith("decode")
    (window.operators.controls.decode if is_decode else window.operators.controls.prefill).setChecked(True)
    if views.panel in window.panels:
        window.show_panel(views.panel)
    window.text.setVisible(views.shows_text)
    if chip:
        window.canvas.drill_to(chip.floorplan.group_named.get(views.focus, 0), fly=False)
        selection.select_by_name(chip, {key: value for key, value in asdict(views).items() if value})
    window.tinting.choose(views.colouring)
    selection.set_window(views.window_ns if views.window_ns and views.window_ns[0] < views.window_ns[1] else None)
    selection.set_marks(views.bookmarks_ns, views.pins)
