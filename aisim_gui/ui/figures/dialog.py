"""The Export figure dialog: a list of figures, a preview, the title, and buttons that save or copy."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPixmap
from PySide6.QtWidgets import (
    QDialog,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QPushButton,
    QSizePolicy,
    QWidget,
)

from aisim_gui.ui.figures.files import as_image
from aisim_gui.ui.figures.slide import SLIDE
from aisim_gui.ui.figures.sources import Offer
from aisim_gui.ui.widgets.basic import ElidedLabel, debounced, text_label, tooltip
from aisim_gui.ui.widgets.figure import Figure

_PREVIEW_PX = QSize(720, 405)
_FORMATS = {
    ".svg": "Shapes and text, for slides and web pages",
    ".pdf": "Shapes and text, for papers",
    ".png": "An image, 2880 pixels wide",
    ".csv": "The data behind the figure, at full precision",
}
_MAX_TITLE_LENGTH = 300


class FigureDialog(QDialog):
    """`save` takes a figure and a file's ending, and `copy` takes a figure. Each returns a message for the user."""

    def __init__(
        self,
        parent: QWidget,
        offers: Sequence[Offer],
        chosen: int,
        save: Callable[[Figure, str], str],
        copy: Callable[[Figure], str],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export figure")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._figures = [offer.figure for offer in offers]
        self.choices, self.preview, self.status = QListWidget(), QLabel(), ElidedLabel("muted")
        self.title, self.subtitle = (QLineEdit(maxLength=_MAX_TITLE_LENGTH) for _ in range(2))
        self.copy, self._close = QPushButton("Copy"), QPushButton("Close")
        self.save = {ending: QPushButton(f"Save {ending[1:].upper()}…") for ending in _FORMATS}
        self.choices.addItems([offer.name for offer in offers])
        self._lay_out()
        self._preview_soon = debounced(self, self._show_preview)
        self.choices.currentRowChanged.connect(self._choose)
        for field in (self.title, self.subtitle):
            field.textEdited.connect(self._retitle)
        for ending, button in self.save.items():
            button.setToolTip(tooltip(_FORMATS[ending]))
            button.clicked.connect(lambda _=False, ending=ending: self._report(save(self.chosen, ending)))
        self.copy.setToolTip(tooltip("Copy the figure, to paste it on a slide"))
        self.copy.clicked.connect(lambda: self._report(copy(self.chosen)))
        self._close.clicked.connect(self.reject)
        self.choices.setCurrentRow(chosen)

    @property
    def chosen(self) -> Figure:
        """The chosen figure, with the title as edited."""
        return self._figures[self.choices.currentRow()]

    def _lay_out(self) -> None:
        self.choices.setAccessibleName("Figures")
        self.choices.setFixedWidth(210)
        self.choices.setWordWrap(True)
        self.choices.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.choices.setStyleSheet("QListWidget::item { padding: 6px 4px; border-radius: 4px; }")
        self.preview.setAccessibleName("Preview")
        self.preview.setFixedSize(_PREVIEW_PX + QSize(2, 2))
        self.preview.setStyleSheet("QLabel { border: 1px solid rgba(128, 140, 160, 110); }")
        self.subtitle.setPlaceholderText("optional")
        self.save[".svg"].setProperty("role", "primary")
        self.save[".svg"].setDefault(True)
        # A long message must not widen the dialog, and move the buttons from under the pointer.
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        buttons = QHBoxLayout()
        buttons.setSpacing(6)
        for widget in (self.status, *self.save.values(), self.copy, self._close):
            buttons.addWidget(widget, widget is self.status)
        grid = QGridLayout(self)
        grid.setSizeConstraint(QGridLayout.SizeConstraint.SetFixedSize)
        grid.setContentsMargins(14, 14, 14, 12)
        grid.setSpacing(9)
        grid.addWidget(self.choices, 0, 0, 3, 1)
        grid.addWidget(self.preview, 0, 1, 1, 2)
        for row, (name, field) in enumerate((("Title", self.title), ("Subtitle", self.subtitle)), start=1):
            field.setAccessibleName(name)
            grid.addWidget(text_label(name, "muted"), row, 1)
            grid.addWidget(field, row, 2)
        grid.setColumnStretch(2, 1)
        grid.addLayout(buttons, 3, 0, 1, 3)

    def _choose(self, row: int) -> None:
        if row < 0:
            return
        for field, text in ((self.title, self.chosen.title), (self.subtitle, self.chosen.subtitle)):
            field.setText(text)
            field.setCursorPosition(0)
        self.save[".csv"].setEnabled(bool(self.chosen.columns))
        # A large chip or run is slow to draw, and typing a title must not draw it again.
        self._body = lru_cache(2)(partial(_body_image, self.chosen))
        self._report("")
        self._show_preview()

    def _retitle(self) -> None:
        self._figures[self.choices.currentRow()] = replace(
            self.chosen, title=self.title.text(), subtitle=self.subtitle.text()
        )
        self._preview_soon()

    def _show_preview(self) -> None:
        width_px = round(_PREVIEW_PX.width() * self.devicePixelRatioF())
        # Drawn at twice the size, because thin lines vary in width when they are snapped to few pixels.
        ratio = 2 * width_px / SLIDE.width()

        def paint(painter: QPainter, area: QRectF) -> None:
            painter.drawImage(area, self._body(area.width(), area.height(), ratio))

        image = as_image(replace(self.chosen, paint=paint), 2 * width_px)
        image = image.scaledToWidth(width_px, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(self.devicePixelRatioF())
        self.preview.setPixmap(QPixmap.fromImage(image))

    def _report(self, message: str) -> None:
        self.status.setText(message)
        self.status.setToolTip(tooltip(message) if message else "")


def _body_image(figure: Figure, width: float, height: float, ratio: float) -> QImage:
    image = QImage(round(width * ratio), round(height * ratio), QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    image.setDevicePixelRatio(ratio)
    with QPainter(image) as painter:
        figure.paint(painter, QRectF(0, 0, width, height))
    return image
