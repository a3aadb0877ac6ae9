"""The theme, and presentation mode."""

from collections.abc import Iterator
from dataclasses import replace

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication

from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.styling import apply_theme
from aisim_gui.ui.widgets.theme import PRESENTING_SCALE, THEMES, Theme


class Appearance(QObject):
    """Styles the application. Presentation mode uses large type, and shows only the chip, inspector and panels."""

    theme_changed = Signal(object)  # the new Theme; its type scale changes with presentation mode
    theme_chosen = Signal(str)  # the name of the theme that the user switched to
    presenting_changed = Signal(bool)

    def __init__(self, parent: QObject, theme: Theme) -> None:
        super().__init__(parent)
        self.theme = theme
        self._style_application()

    @property
    def presenting(self) -> bool:
        return self.theme.type_scale > 1

    def commands(self) -> Iterator[Command]:
        yield Command("present", "Presentation mode", "F11", self._toggle_presenting, checked=lambda: self.presenting)
        yield Command("theme", "Switch between light and dark", "Ctrl+T", self._switch_theme)

    def _switch_theme(self) -> None:
        other = next(theme for name, theme in THEMES.items() if name != self.theme.name)
        self._set_theme(replace(other, type_scale=self.theme.type_scale))
        self.theme_chosen.emit(self.theme.name)

    def _toggle_presenting(self) -> None:
        presenting = not self.presenting
        self.presenting_changed.emit(presenting)
        self._set_theme(replace(self.theme, type_scale=PRESENTING_SCALE if presenting else 1.0))

    def _set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self._style_application()
        self.theme_changed.emit(theme)

    def _style_application(self) -> None:
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        apply_theme(application, self.theme)
