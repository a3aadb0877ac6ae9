"""A drop-down of Python values, and a spin box that steps through the powers of two."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QSpinBox

from aisim_gui.ui.widgets.tooltips import wrapped_tip

_AROUND_TEXT_PX = 40


class Choice(QComboBox):
    """Its values stay in Python, since Qt cannot compare them."""

    def __init__(self, tip: str, least_px: int, most_px: int) -> None:
        super().__init__()
        self._values: list[object] = []
        self.setToolTip(tip)
        self.setAccessibleName(tip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMaxVisibleItems(16)
        self.setMinimumWidth(least_px)
        self.setMaximumWidth(most_px)

    @property
    def value(self) -> object:
        return self._values[self.currentIndex()]

    def offer(self, value: object, text: str, tip: str = "") -> None:
        if value not in self._values:
            self._values.append(value)
            self.addItem(self._shortened(text))
            self.setItemData(self.count() - 1, wrapped_tip(text, tip) if tip else "", Qt.ItemDataRole.ToolTipRole)

    def offer_file(self, value: object, path: Path) -> None:
        """A namesake of an earlier file is told apart by its folder."""
        name = path.name if path.is_dir() else path.parent.name if path.stem == "config" else path.stem
        name = name.removesuffix("_config")
        is_taken = self.findText(self._shortened(name)) >= 0
        self.offer(value, f"{name} ({path.parent.name})" if is_taken else name, str(path))

    def withdraw_all(self) -> None:
        self._values.clear()
        self.clear()

    def show_value(self, value: object) -> None:
        self.setCurrentIndex(self._values.index(value))

    def _shortened(self, text: str) -> str:
        """A combo box cuts long text off with no sign of it."""
        return self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, self.maximumWidth() - _AROUND_TEXT_PX)


class Size(QSpinBox):
    """Any number can be typed. If `doubling`, the arrows and the wheel go through the powers of two."""

    def __init__(self, tip: str, largest: int, width_px: int, doubling: bool = True) -> None:
        super().__init__()
        self._doubling = doubling
        self.setToolTip(tip)
        self.setAccessibleName(tip)
        self.setRange(1, largest)
        self.setKeyboardTracking(False)
        self.setMinimumWidth(52)
        self.setMaximumWidth(width_px)

    def stepBy(self, steps: int) -> None:
        if not self._doubling:
            super().stepBy(steps)
            return
        self.interpretText()
        power = self.value().bit_length() - 1 if steps > 0 else (self.value() - 1).bit_length()
        self.setValue(
            min(2 ** (power + steps), self.maximum())
            if power + steps >= 0 and (self.value() or steps > 0)
            else self.minimum()
        )
