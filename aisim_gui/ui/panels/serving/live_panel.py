"""What the Serve and Search panels share: their controls, and a progress bar with the button that starts or cancels."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QProgressBar, QPushButton, QVBoxLayout

from aisim_gui.ui.panels.operators.notice import Notice
from aisim_gui.ui.panels.serving.controls import ServingControls
from aisim_gui.ui.widgets.basic import lay_out_beside_controls
from aisim_gui.ui.widgets.panel import FILE_CHECK_MS, Panel
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.serving.model import ServingModel
from aisim_gui.viewmodel.serving.search import SearchModel

_PROGRESS_MS, _PROGRESS_STEPS, _PROGRESS_PX = 100, 1000, 180


class LivePanel(Panel):
    """It refreshes its model only while visible, and catches up when it is shown. A subclass overrides `draw`."""

    def __init__(self, model: ServingModel | SearchModel, controls: ServingControls, theme: Theme) -> None:
        super().__init__()
        self._model, self.controls, self.theme = model, controls, theme
        self.notice, self.progress, self.button = Notice(), QProgressBar(), QPushButton()
        self.progress.setRange(0, _PROGRESS_STEPS)
        self.progress.setTextVisible(False)
        self.progress.setFixedWidth(_PROGRESS_PX)
        self._file_check = QTimer(self, interval=FILE_CHECK_MS)
        self._file_check.timeout.connect(model.refresh)
        self._progress_check = QTimer(self, interval=_PROGRESS_MS)
        self._progress_check.timeout.connect(self._show_progress)

    def draw(self) -> None:
        raise NotImplementedError

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self.controls.set_theme(theme)
        self.redraw()

    def redraw(self) -> None:
        if self.isVisible():
            self._show_progress()
            self.draw()

    def follow_query(self) -> None:
        if self.isVisible():
            self.controls.show_query()
            self._model.refresh()

    def lay_out(self, body: QVBoxLayout) -> None:
        down = QVBoxLayout()
        down.addWidget(self.notice)
        down.addLayout(body, 1)
        lay_out_beside_controls(self, self.controls, down)

    def showEvent(self, event: QShowEvent) -> None:
        self._file_check.start()
        self.follow_query()
        self.redraw()

    def hideEvent(self, event: QHideEvent) -> None:
        self._file_check.stop()
        self._progress_check.stop()

    def _show_progress(self) -> None:
        done = self._model.progress
        self.progress.setVisible(done is not None)
        self.progress.setValue(round((done or 0) * _PROGRESS_STEPS))
        self._progress_check.stop() if done is None else self._progress_check.start()
