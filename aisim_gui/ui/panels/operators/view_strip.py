"""The strip that chooses the panel's view, and holds what each view needs."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import Signal

from aisim_gui.experiments.operator_query import View
from aisim_gui.ui.charts.header import Header, small_button
from aisim_gui.ui.widgets.fields import Choice
from aisim_gui.ui.widgets.styling import ui_font

_VIEWS: dict[View, tuple[str, str]] = {
    "operators": ("Operators", "Time by operator and source"),
    "layers": ("Layers", "Time by layer"),
    "roofline": ("Roofline", "Each kernel's rate against its FLOPs for each byte"),
    "measured": ("Measured", "The measured points around an operator"),
    "memory": ("Memory", "What one GPU holds"),
    "scaling": ("Scaling", "Latency against batch, length and TP"),
    "systems": ("Systems", "The same question on each system"),
    "graph": ("On the graph", "Run the step as launches and collectives"),
}
_OVERLAP = "Two halves of the batch run side by side, so that one computes while the other communicates"


class ViewStrip(Header):
    view_chosen = Signal(str)
    run_wanted = Signal(bool)  # whether on the open chip

    def __init__(self) -> None:
        buttons = {view: small_button(*texts, partial(self._choose, view), True) for view, texts in _VIEWS.items()}
        operator = Choice("Whose measurements to show", 120, 220)
        overlap = small_button("Overlap", _OVERLAP, lambda: None, checkable=True)
        background = small_button(
            "Background", "Keep the open workload, as other traffic", lambda: None, checkable=True
        )
        on_system = small_button("", "Open this system, and run the step on it", lambda: self.run_wanted.emit(False))
        on_chip = small_button("", "Run the step on the chip that is open", lambda: self.run_wanted.emit(True))
        self._for_graph = overlap, background, on_system, on_chip
        super().__init__(list(buttons.values()), (operator, *self._for_graph))
        self.buttons, self.operator, self.overlap, self.background = buttons, operator, overlap, background
        self.on_system, self.on_chip = on_system, on_chip
        operator.setFixedHeight(22)
        operator.setFont(ui_font(11))
        for button in buttons.values():
            button.setAutoExclusive(True)
        self.show_view("operators", ())

    def show_view(self, view: View, operators: Iterable[str]) -> None:
        """`operators` are those to choose among, if the view is of one at a time."""
        self.buttons[view].setChecked(True)
        chosen, names = self.operator.value if self.operator.count() else None, list(filter(None, operators))
        self.operator.withdraw_all()
        for name in names:
            self.operator.offer(name, name)
        if chosen in names:
            self.operator.show_value(chosen)
        self.operator.setVisible(bool(names))
        for widget in self._for_graph:
            widget.setVisible(view == "graph")

    def name_targets(self, system: str, has_chip: bool) -> None:
        for button, name in ((self.on_system, system), (self.on_chip, "this chip")):
            button.setText(f"Run on {name}".replace("&", "&&"))
        self.on_chip.setEnabled(has_chip)

    def _choose(self, view: View) -> None:
        self.view_chosen.emit(view)
