"""The Help menu: the command palette, the sheet of shortcuts, the manual and the About box."""

from collections.abc import Callable, Iterable, Iterator
from html import escape

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QHeaderView,
    QLineEdit,
    QTextBrowser,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from aisim_gui.ui.shell.menus import Menus
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.theme import Theme

_GESTURES = {
    "Add a part": "Drag it from Parts",
    "Select several parts": "Shift+click or drag",
    "Move without snapping": "Alt+drag",
    "Pick a source, then a target": "Click with Inject",
    "Inject the picked route": "Enter",
    "Drill in": "Double-click",
    "Select and measure time": "Drag on the timeline",
    "Pan the timeline": "Shift+drag",
    "Zoom the timeline": "Ctrl+scroll",
    "Move the playhead": "Click the time axis",
}


def help_commands(parent: QWidget, menus: Menus, theme: Callable[[], Theme]) -> Iterator[Command]:
    def show_manual() -> None:
        from aisim_gui.ui.shell.manual import Manual

        Manual(parent, theme())

    def show_about() -> None:
        from aisim_gui.ui.shell import manual

        manual.show_about(parent)

    yield Command("palette", "Find a command…", "Ctrl+K; Ctrl+Shift+P", lambda: Palette(parent, menus.actions.values()))
    yield Command("manual", "Manual", "F1", show_manual)
    yield Command("shortcuts", "Shortcuts", "?", lambda: show_shortcuts(parent, menus.actions_by_menu))
    yield Command("about", "About aisim", "", show_about)


def shortcut_text(action: QAction) -> str:
    return action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)


class Palette(QDialog):
    def __init__(self, parent: QWidget, actions: Iterable[QAction]) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self._actions = [action for action in actions if action.isEnabled()]
        self.field, self.list = QLineEdit(placeholderText="Type a command"), QTreeWidget(columnCount=2)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setProperty("role", "popup")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        column = QVBoxLayout(self)
        column.addWidget(self.field)
        column.addWidget(self.list)
        self.field.textChanged.connect(self._filter)
        self.field.returnPressed.connect(self._run)
        self.field.installEventFilter(self)
        self.list.itemClicked.connect(self._run)
        self._filter("")
        self.resize(520, 380)
        self.move(parent.mapToGlobal(parent.rect().topLeft()) + (parent.rect().topRight() - self.rect().topRight()) / 2)
        self.move(self.x(), self.y() + 70)
        self.show()
        self.field.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        moves = isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down)
        return QApplication.sendEvent(self.list, event) if moves and event.type() == QEvent.Type.KeyPress else False

    def _filter(self, text: str) -> None:
        self.list.clear()
        words = text.lower().split()
        matches = (
            row for row, action in enumerate(self._actions) if all(word in action.text().lower() for word in words)
        )
        for row in sorted(matches, key=lambda row: not self._actions[row].text().lower().startswith(text.lower())):
            item = QTreeWidgetItem(self.list, [self._actions[row].text(), shortcut_text(self._actions[row])])
            item.setData(0, Qt.ItemDataRole.UserRole, row)
            item.setForeground(1, self.palette().placeholderText())
        if first := self.list.topLevelItem(0):
            self.list.setCurrentItem(first)

    def _run(self) -> None:
        if item := self.list.currentItem():
            action = self._actions[item.data(0, Qt.ItemDataRole.UserRole)]
            self.close()
            action.trigger()


def show_shortcuts(parent: QWidget, menus: dict[str, list[QAction]]) -> QDialog:
    groups = {
        name: {action.text(): shortcut_text(action) for action in actions if shortcut_text(action)}
        for name, actions in menus.items()
    }
    columns, muted = ["", "", ""], parent.palette().placeholderText().color().name()
    for name, keys in (groups | {"Mouse": _GESTURES}).items():
        rows = "".join(
            f"<tr><td>{escape(title.rstrip('…'))}</td><td align=right style='color:{muted}'>{escape(key)}</td></tr>"
            for title, key in keys.items()
        )
        shortest = min(range(3), key=lambda at: columns[at].count("<tr>"))
        columns[shortest] += f"<tr><td colspan=2><br><b>{escape(name.replace('&', ''))}</b></td></tr>{rows}" * bool(
            rows
        )
    sheet, page = QDialog(parent), QTextBrowser()
    cells = "".join(f"<td width='33%'><table width='100%' cellpadding=1>{rows}</table></td>" for rows in columns)
    page.setHtml(f"<table width='100%' cellspacing=14><tr>{cells}</tr></table>")
    QVBoxLayout(sheet).addWidget(page)
    sheet.setWindowTitle("Shortcuts")
    sheet.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    sheet.resize(1000, 580)
    sheet.show()
    return sheet
