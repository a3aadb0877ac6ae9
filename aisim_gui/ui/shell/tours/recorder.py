"""The bar that records the views that the user steps through, as the study's tour."""

from collections.abc import Callable, Iterator, Mapping

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLineEdit, QPushButton, QWidget

from aisim_gui.spec.tour import MAX_CAPTION_LENGTH
from aisim_gui.study.document.document import Document
from aisim_gui.study.recorded_tour import RecordedTour
from aisim_gui.study.storage.views import Views
from aisim_gui.ui.shell.files import FileActions
from aisim_gui.ui.shell.tours.player import TourBar
from aisim_gui.ui.widgets.basic import text_label
from aisim_gui.ui.widgets.commands import Command


class TourRecorder(QFrame):
    """`views` returns the window's present view."""

    def __init__(
        self, parent: QWidget, document: Document, files: FileActions, player: TourBar, views: Callable[[], Views]
    ) -> None:
        super().__init__(parent)
        self._document, self._files, self._player, self._views = document, files, player, views
        self._tour = RecordedTour(document)
        self.heading, self.caption = text_label(role="heading"), QLineEdit(maxLength=MAX_CAPTION_LENGTH)
        self.caption.setPlaceholderText("Set up a view, and type what to say about it")
        self.caption.setAccessibleName("Caption")
        self.add, self.remove, self.play = QPushButton("Add this view"), QPushButton("Remove last"), QPushButton("Play")
        self.add.setProperty("role", "primary")
        self.setProperty("role", "notice")
        self._done = QPushButton("Done")
        row = QHBoxLayout(self)
        row.setContentsMargins(14, 6, 10, 6)
        for widget in (self.heading, self.caption, self.add, self.remove, self.play, self._done):
            row.addWidget(widget, widget is self.caption)
        self.add.clicked.connect(self._add)
        self.caption.returnPressed.connect(self._add)
        self.remove.clicked.connect(self._tour.remove_last)
        document.named_changed.connect(self._refresh)
        self._refresh()
        self.hide()

    def commands(self) -> Iterator[Command]:
        def has_steps() -> bool:
            return bool(self._tour.steps)

        yield Command("record-tour", "Record a tour", "", self._toggle, lambda: self._document.chip, self.isVisible)
        yield Command("play-tour", "Play this study's tour", "", self._play, has_steps)
        yield Command("save-tour", "Save the tour as a file…", "", lambda: self._files.save_tour(self._tour), has_steps)

    def connect_actions(self, actions: Mapping[str, QAction]) -> None:
        self.play.clicked.connect(actions["play-tour"].trigger)
        self._done.clicked.connect(actions["record-tour"].trigger)

    def _toggle(self) -> None:
        self._player.leave()
        self.setVisible(not self.isVisible())

    def _add(self) -> None:
        if self._files.attempt(lambda: self._tour.add(self._views(), self.caption.text())):
            self.caption.clear()

    def _play(self) -> None:
        self.hide()
        self._player.play("This study's tour", self._tour.steps)

    def _refresh(self) -> None:
        count = len(self._tour.steps)
        self.heading.setText(f"RECORDING A TOUR  ·  {count} STEP{'S' * (count != 1)}")
        for button in (self.remove, self.play):
            button.setEnabled(count > 0)
