"""A narrow column of labelled fields, under headings."""

from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from aisim_gui.ui.widgets.basic import text_label

_COLUMNS = 6


class Form(QWidget):
    def __init__(self) -> None:
        super().__init__()
        grid = self._grid = QGridLayout(self)
        grid.setContentsMargins(12, 2, 12, 8)
        grid.setHorizontalSpacing(6)
        grid.setVerticalSpacing(2)
        for column in range(_COLUMNS):
            grid.setColumnStretch(column, 1)

    def heading(self, text: str) -> None:
        label = text_label(text.upper(), "heading")
        label.setContentsMargins(0, 10, 0, 0)
        self._grid.addWidget(label, self._grid.rowCount(), 0, 1, _COLUMNS)

    def row(self, *fields: tuple[str, QWidget], over_last: bool = False) -> list[QWidget]:
        """Add up to three fields side by side, each under its label. Return the fields and their labels.

        With `over_last`, they take the place of the last row, and the owner shows only one of the two.
        """
        grid, widgets = self._grid, []
        at, span = grid.rowCount() - 2 * over_last, _COLUMNS // len(fields)
        for number, (text, field) in enumerate(fields):
            field.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            grid.addWidget(field, at + 1, number * span, 1, span)
            widgets.append(field)
            if text:
                grid.addWidget(label := text_label(text, "muted"), at, number * span, 1, span)
                label.setContentsMargins(0, 3, 0, 0)
                label.setToolTip(field.toolTip())
                widgets.append(label)
        grid.setRowMinimumHeight(at, 4)
        return widgets

    def finish(self) -> None:
        """Leave the spare height below the last row."""
        self._grid.setRowStretch(self._grid.rowCount(), 1)
