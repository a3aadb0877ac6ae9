"""The Serve panel: a breadcrumb, the answer in one row of figures, and the run, a request or a step below them."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QStackedWidget, QVBoxLayout, QWidget

from aisim_gui.serving.served import Served
from aisim_gui.ui.panels.operators.summary import Tile
from aisim_gui.ui.panels.serving.controls import ServingControls
from aisim_gui.ui.panels.serving.live_panel import LivePanel
from aisim_gui.ui.panels.serving.request_view import RequestView
from aisim_gui.ui.panels.serving.run_view import RunView
from aisim_gui.ui.panels.serving.step_view import StepView
from aisim_gui.ui.widgets.basic import ElidedLabel, format_problem, text_label
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.ui.widgets.trail import Trail
from aisim_gui.viewmodel.serving import wording
from aisim_gui.viewmodel.serving.links import ServedLinks
from aisim_gui.viewmodel.serving.model import Level

_MAX_TILES, _MAX_PROBLEMS = 6, 6
_NUMBER_PX, _TILE_GAP_PX = 19, 8


class ServePanel(LivePanel):
    def __init__(self, links: ServedLinks, show_panel: Callable[[str], object], theme: Theme) -> None:
        model = links.serving
        super().__init__(model, ServingControls(model), theme)
        self.model, self._show_panel = model, show_panel
        self.trail, self.setting = Trail(len(Level)), ElidedLabel("muted")
        self.tiles = [Tile() for _ in range(_MAX_TILES)]
        self.run, self.request, self.step = RunView(theme), RequestView(theme), StepView(theme)
        self.message, self._stack, self._status = text_label(role="muted", wrap=True), QStackedWidget(), QWidget()
        self._lay_out()
        self.set_theme(theme)
        self.trail.chosen.connect(self._go_up)
        self.button.clicked.connect(lambda: model.serve_again() if model.progress is None else model.cancel())
        self.run.request_chosen.connect(model.open_request)
        self.request.step_chosen.connect(model.open_step)
        self.request.transfer_chosen.connect(links.open_transfer)
        self.step.links_chosen.connect(links.open_operator)
        model.changed.connect(self.follow_query)
        model.shown.connect(self.redraw)

    def set_theme(self, theme: Theme) -> None:
        for view in (self.run, self.request, self.step):
            view.set_theme(theme)
        for tile in self.tiles:
            tile.number.setFont(ui_font(theme.type_px(_NUMBER_PX), bold=True))
        self.message.setFont(ui_font(theme.type_px(14)))
        super().set_theme(theme)

    def draw(self) -> None:
        model, served = self.model, self.model.served
        self.trail.show_names(model.trail(), self.theme.type_px(14))
        self.notice.show_state((), served.warnings if served else (), False, self.theme)
        if served is None:
            self._show_status()
        else:
            self._show_level(served)
        self.setting.setToolTip(wrapped_tip(self.setting.text()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.redraw()

    def _show_status(self) -> None:
        model, is_serving = self.model, self.model.progress is not None
        problems = "\n".join(map(format_problem, model.problems[:_MAX_PROBLEMS]))
        self.message.setText(f"Not served\n\n{problems}" if problems else "Serving…" if is_serving else "Cancelled")
        self.message.setStyleSheet(f"QLabel {{ color: {self.theme.error}; }}" * bool(problems))
        self.button.setText("Cancel" if is_serving else "Serve")
        self.button.setVisible(not problems)
        self.setting.setText("")
        # The tiles keep their places during a run, so that the panel does not jump.
        captions = [tile.caption.text() for tile in self.tiles if is_serving and not tile.isHidden()]
        self._show_readings([wording.Reading("…", caption.partition(",")[0]) for caption in captions])
        self._stack.setCurrentWidget(self._status)

    def _show_level(self, served: Served) -> None:
        model, view = self.model, self._status
        about = ", ".join(name for level, name in model.trail().items() if level >= Level.RUN)
        if model.request is None:
            replicas = model.point.replicas if model.point else 1
            setting = f"one of {replicas} replicas: " * (replicas > 1) + wording.describe_run(served)
            view, readings = self.run, wording.run_readings(served)
            self.run.show_run(served, about, setting)
        elif model.step is None:
            setting = wording.describe_request(served, model.request)[0]
            view, readings = self.request, wording.request_readings(served, model.request)
            self.request.show_request(served, model.request, about, setting)
        else:
            setting = wording.describe_step(served, model.step)
            view, readings = self.step, wording.step_readings(served, model.step, model.sheet)
            self.step.show_sheet(model.sheet, (about, setting))
        self.setting.setText(setting)
        self._show_readings(readings)
        self._stack.setCurrentWidget(view)

    def _show_readings(self, readings: Sequence[wording.Reading]) -> None:
        """Show as many of the readings as fit, from the first on."""
        theme, room_px = self.theme, self.width() - self.controls.width() - 2 * _TILE_GAP_PX
        for tile in self.tiles[len(readings) :]:
            tile.hide()
        for tile, reading in zip(self.tiles, readings, strict=False):
            tip = wrapped_tip(f"{reading.number} {reading.caption}", *reading.facts)
            tile.show_value(reading.number, reading.caption + ", past its target" * reading.misses, tip)
            colour = theme.error if reading.misses else theme.text
            tile.number.setStyleSheet(f"QLabel {{ color: {colour}; font-size: {theme.type_px(_NUMBER_PX)}px; }}")
            room_px -= tile.sizeHint().width() + _TILE_GAP_PX
            tile.setVisible(room_px >= 0)

    def _go_up(self, level: int) -> None:
        self.model.go_up(Level(level))
        if level == Level.SEARCH:
            self._show_panel("search")

    def _lay_out(self) -> None:
        status = QVBoxLayout(self._status)
        status.setContentsMargins(60, 0, 60, 60)
        status.setSpacing(12)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        status.addStretch()
        status.addWidget(self.message)
        for widget in (self.progress, self.button):
            status.addWidget(widget, alignment=Qt.AlignmentFlag.AlignHCenter)
        status.addStretch()
        for view in (self._status, self.run, self.request, self.step):
            self._stack.addWidget(view)
        heading, tiles, answer = QHBoxLayout(), QHBoxLayout(), QWidget()
        heading.addWidget(self.trail)
        heading.addWidget(self.setting, 1)
        tiles.setContentsMargins(6, 0, 0, 0)
        tiles.setSpacing(_TILE_GAP_PX)
        for tile in self.tiles:
            tiles.addWidget(tile)
            tile.hide()
        tiles.addStretch()
        top = QVBoxLayout(answer)
        top.setContentsMargins(6, 5, 8, 4)
        top.setSpacing(4)
        top.addLayout(heading)
        top.addLayout(tiles)
        answer.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        body = QVBoxLayout()
        body.addWidget(answer)
        body.addWidget(self._stack, 1)
        self.lay_out(body)
