"""The Fabric panel's right side: the load curves, the choice of their traffic, and why an engine has no curve."""

from pathlib import Path

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QFileDialog, QSizePolicy, QVBoxLayout, QWidget

from aisim_gui.formats.source import Source
from aisim_gui.spec.topology.traffic import PATTERNS, pattern_name
from aisim_gui.ui.charts.header import Header
from aisim_gui.ui.charts.load_plot import LoadPlot, engine_colour
from aisim_gui.ui.widgets.basic import text_label
from aisim_gui.ui.widgets.fields import Choice
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.load_curves import ENGINES, THIS_RUN, LoadCurvesModel

_MAX_NOTE_LENGTH = 260


class LoadChart(QWidget):
    def __init__(self, model: LoadCurvesModel, theme: Theme) -> None:
        super().__init__()
        self.model, self.plot, self.note = model, LoadPlot(theme), text_label(role="muted", wrap=True)
        self.traffic = Choice("The traffic to offer", 90, 170)
        self.traffic.setFont(ui_font(11))
        self.traffic.setStyleSheet("QComboBox { padding-top: 0; padding-bottom: 0; min-height: 18px; }")
        self.note.setFont(ui_font(11))
        self.note.setContentsMargins(6, 0, 4, 2)
        self.header = Header(after=[self.traffic])
        self._listed: object = ()  # the chip's own pattern and the table, when the chooser was last filled
        self._table: Source | None = None
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for widget in (self.header, self.note, self.plot):
            layout.addWidget(widget, widget is self.plot)
        self.traffic.activated.connect(self._choose)
        self.plot.chosen.connect(model.open_point)
        model.changed.connect(self._draw)

    def set_theme(self, theme: Theme) -> None:
        self.plot.set_theme(theme)
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        self.model.set_shown(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self.model.set_shown(False)

    def _choose(self) -> None:
        if isinstance(traffic := self.traffic.value, str | Source):
            self.model.choose(traffic)
        elif name := QFileDialog.getOpenFileName(self, "Open a Noxim traffic table")[0]:
            self.model.choose_table(Path(name))
        self._draw()

    def _draw(self) -> None:
        model = self.model
        self._list_traffic()
        measured = [each for each in model.curves.values() if each.curve.points]
        curves, note = [each.curve for each in measured], self._note()
        if curves:
            # The search tries loads far past saturation, so a finished curve keeps the axes steady.
            self.plot.show_curves(curves, [each.curve for each in measured if each.is_complete] or curves, model.opened)
            is_of_run = model.traffic == THIS_RUN
            self.plot.figure_title = "" if is_of_run else f"Latency under {curves[0].traffic} traffic"
            self.plot.figure_subject = "run" if is_of_run else "design"
        elif model.busy:
            self.plot.set_message("Simulating increasing loads…")
        else:
            self.plot.set_message(note or "Run a workload that moves bytes, or choose a pattern of traffic above.")
        self.note.setText(note)
        self.note.setVisible(bool(note and curves))
        self.header.set_text(
            "Latency under load", "measuring…" if model.busy else "click a point to run it" * bool(curves)
        )
        self.header.legend.set_entries([(each.engine, engine_colour(each.engine, self.plot.theme)) for each in curves])

    def _note(self) -> str:
        refusals = self.model.refusals
        if len(refusals) == len(ENGINES) and len(causes := set(refusals.values())) == 1:
            notes = [f"No curve: {causes.pop()}"]
        else:
            notes = [f"No curve for {engine}: {cause}" for engine, cause in refusals.items()]
        notes += [each.curve.warning for each in self.model.curves.values() if each.curve.warning]
        short = (each if len(each) <= _MAX_NOTE_LENGTH else each[:_MAX_NOTE_LENGTH] + "…" for each in notes)
        return "\n".join(each[0].upper() + each[1:] + "." * (each[-1] not in ".…") for each in short)

    def _list_traffic(self) -> None:
        chooser, own, traffic = self.traffic, self.model.own_pattern, self.model.traffic
        self._table = traffic if isinstance(traffic, Source) else self._table
        if self._listed != (own, self._table):
            self._listed = own, self._table
            chooser.withdraw_all()
            chooser.offer(THIS_RUN, "This run's transfers", "The same pairs and sizes, arriving at random.")
            if own:
                chooser.offer(own, f"{pattern_name(own)} (this chip's)", "The chip's system.traffic.")
            for name, meaning in PATTERNS.items():
                chooser.offer(name, name, meaning)
            if self._table:
                chooser.offer(self._table, Path(self._table.file).name, self._table.file)
            chooser.offer(None, "Noxim table…", "Open a file whose lines are: src dst pir")
        if not chooser.view().isVisible():
            chooser.show_value(traffic)
