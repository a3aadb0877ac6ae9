"""The list of what a sweep could vary, with a tick on each parameter that it does vary."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QKeySequence, QShortcut
from PySide6.QtWidgets import QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.sweep_choices import GROUPS, SweepChoice

_MAX_OPEN_ROWS = 16


class ParameterPicker(QWidget):
    """`items` holds the rows by parameter."""

    toggled = Signal(object)  # a SweepChoice

    def __init__(self) -> None:
        super().__init__()
        self.choices: dict[str, SweepChoice] = {}
        self.items: dict[str, QTreeWidgetItem] = {}
        self._is_open: dict[str, bool] = {}  # by group
        self._theme: Theme | None = None
        self.search, self.tree = QLineEdit(placeholderText="Find a parameter", clearButtonEnabled=True), QTreeWidget()
        self.search.setAccessibleName("Find a parameter")
        self.tree.setAccessibleName("Parameters to vary")
        self.tree.setColumnCount(2)
        self.tree.setHeaderHidden(True)
        self.tree.setIndentation(12)
        self.tree.setUniformRowHeights(True)
        self.tree.setExpandsOnDoubleClick(False)
        self.tree.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.tree.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.search)
        layout.addWidget(self.tree, 1)
        self.search.textChanged.connect(self._filter)
        self.tree.itemClicked.connect(self._toggle)
        for key in (Qt.Key.Key_Space, Qt.Key.Key_Return):
            shortcut = QShortcut(QKeySequence(key), self.tree, lambda: self._toggle(self.tree.currentItem()))
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)

    def offer(self, choices: Sequence[SweepChoice], theme: Theme) -> None:
        by_parameter = {choice.parameter: choice for choice in reversed(choices)}
        if (by_parameter, theme) == (self.choices, self._theme):
            return
        if not self.search.text():
            self._is_open |= {group.text(0): group.isExpanded() for group in self._groups()}
        self.choices, self._theme, self.items = by_parameter, theme, {}
        scrolled = self.tree.verticalScrollBar().value()
        self.tree.clear()
        # The style's own box is too faint on a dark panel.
        self.tree.setStyleSheet(
            f"QTreeView::indicator {{ width: 9px; height: 9px; border: 1px solid {theme.muted}; border-radius: 3px; }}"
            f"QTreeView::indicator:checked {{ background: {theme.accent}; border-color: {theme.accent}; }}"
        )
        for name in GROUPS:
            if own := [
                choice for choice in choices if choice.group == name and by_parameter[choice.parameter] is choice
            ]:
                group = QTreeWidgetItem(self.tree, [name, f"{len(own):,}"])
                group.setFont(0, ui_font(theme.type_px(12), bold=True))
                self._is_open.setdefault(name, name in GROUPS[:3] and len(own) <= _MAX_OPEN_ROWS)
                self.items |= {choice.parameter: _row(group, choice) for choice in own}
        for item in (*self._groups(), *self.items.values()):
            item.setFlags(Qt.ItemFlag.ItemIsEnabled)
            item.setForeground(1, QColor(theme.muted))
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._filter()
        self.tree.doItemsLayout()
        self.tree.verticalScrollBar().setValue(scrolled)

    def tick(self, parameters: Collection[str]) -> None:
        for parameter, item in self.items.items():
            item.setCheckState(0, Qt.CheckState.Checked if parameter in parameters else Qt.CheckState.Unchecked)

    def _groups(self) -> list[QTreeWidgetItem]:
        return list(filter(None, map(self.tree.topLevelItem, range(self.tree.topLevelItemCount()))))

    def _toggle(self, item: QTreeWidgetItem | None) -> None:
        if item is not None and item.childCount():
            item.setExpanded(not item.isExpanded())
        elif item is not None:
            self.toggled.emit(self.choices[item.data(0, Qt.ItemDataRole.UserRole)])

    def _filter(self) -> None:
        words, found = self.search.text().lower().split(), set()
        for parameter, item in self.items.items():
            choice = self.choices[parameter]
            item.setHidden(not all(word in f"{choice.group} {choice.label} {parameter}".lower() for word in words))
            found |= set() if item.isHidden() else {choice.group}
        for group in self._groups():
            group.setHidden(group.text(0) not in found)
            group.setExpanded(bool(words) or self._is_open[group.text(0)])


def _row(group: QTreeWidgetItem, choice: SweepChoice) -> QTreeWidgetItem:
    item = QTreeWidgetItem(group, [choice.label, choice.now])
    item.setData(0, Qt.ItemDataRole.UserRole, choice.parameter)
    item.setToolTip(0, tooltip(choice.label, choice.parameter))
    return item
