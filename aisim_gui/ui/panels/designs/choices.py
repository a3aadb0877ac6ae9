"""Drop-down lists whose entries follow the study."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QComboBox

_MAX_WIDTH_PX = 220


def small_choice(tip: str) -> QComboBox:
    box = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
    box.setToolTip(tip)
    box.setAccessibleName(tip)
    box.setStyleSheet("QComboBox { padding: 1px 6px; }")
    box.setMinimumWidth(60)
    box.setMaximumWidth(_MAX_WIDTH_PX)
    return box


def offer(box: QComboBox, titles: Mapping[Any, str], current: object) -> None:
    """List these values by their titles, and show `current`, or else the first. An unchanged list stays open."""
    if [box.itemData(row) for row in range(box.count())] != list(titles):
        box.clear()
        for value, title in titles.items():
            box.addItem(title, value)
    box.setCurrentIndex(list(titles).index(current) if current in titles else 0)
