"""The row of buttons that chooses the panel's view, with each view's own controls."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import Signal

from aisim_gui.experiments.operator_query import View
from aisim_gui.ui.charts.header import Header, small_button
from aisim_gui.ui.widgets.fields import Choice
from aisim_gui.ui.widgets.styling import ui_font

_VIEWS: dict[View, tuple[str, str]] = {
    "operators": ("Breakdown", "Time by operator and source"),
    "layers": ("Layers", "Time by layer"),
    "roofline": ("Roofline", "Each kernel's FLOP/s against its arithmetic intensity"),
    "measured": ("Measured", "The measurements nearest to an operator's shape"),
    "memory": ("Memory", "The memory used on one GPU"),
    "scaling": ("Scaling", "Time and tokens/s against batch, length and TP"),
    "graph": ("On the graph", "Simulate the step on a topology, as kernel launches and collectives"),
}
_FOUR_TIMES_HELP = "Show the speed of light, the table, the empirical time and the time simulated on a die"
_OVERLAP_HELP = "Split the batch in two, so that one half computes while the other communicates"


class ViewStrip(Header):
    view_chosen = Signal(str)
    run_wanted = Signal(bool)  # True to run on the open chip, False to open the query's system

    def __init__(self) -> None:
        buttons = {view: small_button(*texts, partial(self._choose, view), True) for view, texts in _VIEWS.items()}
        operator = Choice("The operator whose measurements are shown", 120, 220)
        overlap = small_button("Overlap", _OVERLAP_HELP, lambda: None, checkable=True)
        background = small_button(
            "Background", "Keep the open workload as background traffic", lambda: None, checkable=True
        )
        on_system = small_button("", "Open this system, and run the step on it", lambda: self.run_wanted.emit(False))
        on_chip = small_button("", "Run the step on the open chip", lambda: self.run_wanted.emit(True))
        sort = small_button("Slowest first", "Sort the operators by time, not in execution order", lambda: None, True)
        four_times = small_button("Four times", _FOUR_TIMES_HELP, lambda: None, checkable=True)
        die = Choice("The chip that the operators are simulated on", 120, 190)
        self._graph_controls = overlap, background, on_system, on_chip
        super().__init__(list(buttons.values()), (sort, operator, die, four_times, *self._graph_controls))
        self.buttons, self.operator, self.overlap, self.background = buttons, operator, overlap, background
        self.on_system, self.on_chip, self.sort_button = on_system, on_chip, sort
        self.four_times, self.die = four_times, die
        self._dies: Mapping[Any, str] = {}
        self.shows_times = False
        self.setFixedHeight(30)
        for button in (*buttons.values(), sort, self.four_times, *self._graph_controls):
            button.setAutoExclusive(button in buttons.values())
            button.setFont(ui_font(12))
            button.setFixedHeight(24)
        self.show_view("operators", ())

    def show_view(self, view: View, operators: Iterable[str], chosen: str | None = None) -> None:
        """Show a view's controls. `operators` fills the drop-down of a view that shows one operator at a time."""
        self.buttons[view].setChecked(True)
        names = list(filter(None, operators))
        self.operator.withdraw_all()
        for name in names:
            self.operator.offer(name, name)
        if chosen in names:
            self.operator.show_value(chosen)
        self.operator.setVisible(bool(names))
        self.sort_button.setVisible(view == "operators")
        self.four_times.setVisible(has_times := view == "operators" or (view == "measured" and bool(names)))
        self.shows_times = has_times and self.four_times.isChecked()
        self.die.setVisible(self.shows_times)
        for widget in self._graph_controls:
            widget.setVisible(view == "graph")

    def show_dies(self, dies: Mapping[Any, str], chosen: object) -> None:
        if dies != self._dies:  # filling the list again would close it under the user's pointer
            self._dies = dies
            self.die.withdraw_all()
            for die, name in dies.items():
                self.die.offer(die, name)
        self.die.show_value(chosen)

    def name_targets(self, system: str, has_chip: bool) -> None:
        for button, name in ((self.on_system, system), (self.on_chip, "this chip")):
            button.setText(f"Run on {name}".replace("&", "&&"))
        self.on_chip.setEnabled(has_chip)

    def _choose(self, view: View) -> None:
        self.view_chosen.emit(view)
