"""Exporting figures from the window: the File menu's command, and the menu that a right click on a chart opens."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QEventLoop, QMimeData, QObject, Qt, Signal
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from aisim_gui.ui.figures.sources import Naming, Offer, offers_in
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.figure import Figure

if TYPE_CHECKING:
    from aisim_gui.ui.figures.dialog import FigureDialog

_ROWS_BETWEEN_FRAMES = 5000
_MAX_NAME_LENGTH = 60


class FigureCommands(QObject):
    """Exports the figures of the window's visible `parts`, each of which comes with the naming of its titles.

    `save` takes a suggested file name and a function that writes the file. It asks for a path, and returns why that
    path was refused, or "". `reported` carries a message for the status bar.
    """

    reported = Signal(str)

    def __init__(
        self,
        window: QWidget,
        parts: Callable[[], Iterable[tuple[QWidget, Naming]]],
        save: Callable[[str, Callable[[Path], None]], str],
    ) -> None:
        super().__init__(window)
        self._window, self._parts, self._save = window, parts, save
        window.installEventFilter(self)

    def commands(self) -> Iterator[Command]:
        yield Command("export-figure", "Export figure…", "Ctrl+Shift+F", self.open_dialog)

    def offers(self) -> list[Offer]:
        return [offer for part, naming in self._parts() for offer in offers_in(part, naming)]

    def open_dialog(self, widget: QWidget | None = None) -> "FigureDialog | None":
        """Open the dialog on the figure of `widget`. By default, that is the widget with the focus, or the first."""
        from aisim_gui.ui.figures.dialog import FigureDialog

        if not (offers := self.offers()):
            self.reported.emit("There is no figure to export. Show the chip, or a tab that has a chart or a table.")
            return None
        chosen = _offer_around(widget or self._window.focusWidget(), offers)
        dialog = FigureDialog(self._window, offers, offers.index(chosen) if chosen else 0, self.save, self.copy)
        dialog.open()
        return dialog

    def save(self, figure: Figure, ending: str) -> str:
        """Ask for a path and write the figure there. Return a message for the user, or "" if the user cancels."""
        from aisim_gui.ui.figures.files import write_figure

        written: list[Path] = []

        def write(path: Path) -> None:
            write_figure(replace(figure, rows=lambda: _between_frames(figure.rows())), path)
            written.append(path)

        refusal = self._save(file_stem(figure.title) + ending, write)
        return self._reported(f"Saved {written[0]}") if written else refusal

    def copy(self, figure: Figure) -> str:
        from aisim_gui.ui.figures.files import as_image, as_svg

        content = QMimeData()
        content.setImageData(as_image(figure))
        content.setData("image/svg+xml", as_svg(figure))
        QApplication.clipboard().setMimeData(content)
        return self._reported("Copied the figure. Paste it on a slide.")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Open the menu for a right click that no widget has used."""
        if not isinstance(event, QContextMenuEvent):
            return False
        is_key = event.reason() == QContextMenuEvent.Reason.Keyboard
        widget = self._window.focusWidget() if is_key else self._window.childAt(event.pos())
        if (offer := _offer_around(widget, self.offers())) is None:
            return False
        menu = QMenu(self._window)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Export figure…", lambda: self.open_dialog(offer.widget))
        menu.addAction("Copy figure", lambda: self.copy(offer.figure))
        if offer.figure.columns:
            menu.addAction("Save data as CSV…", lambda: self.save(offer.figure, ".csv"))
        menu.popup(event.globalPos())
        event.accept()
        return True

    def _reported(self, message: str) -> str:
        self.reported.emit(message)
        return message


def file_stem(title: str) -> str:
    """Suggest a file's name. A long title loses its last clauses, so that no number is cut in half."""
    stem = "_".join(re.findall(r"\w+", title.lower()))
    while len(stem) > _MAX_NAME_LENGTH and ", " in title:
        title = title.rpartition(", ")[0]
        stem = "_".join(re.findall(r"\w+", title.lower()))
    return stem[:_MAX_NAME_LENGTH] or "figure"


def _offer_around(widget: QWidget | None, offers: Sequence[Offer]) -> Offer | None:
    """Return the offer of the innermost source that is this widget or contains it."""
    while widget is not None:
        if offer := next((offer for offer in offers if offer.widget is widget), None):
            return offer
        widget = widget.parentWidget()
    return None


def _between_frames(rows: Iterable[Sequence[object]]) -> Iterator[Sequence[object]]:
    """Yield the rows, and let the window paint now and then. A million rows take several seconds."""
    for number, row in enumerate(rows, start=1):
        if not number % _ROWS_BETWEEN_FRAMES:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        yield row
