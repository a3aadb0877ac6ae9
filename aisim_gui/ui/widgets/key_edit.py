"""The text field for one key of a workload entry. It offers values, completes ids, and counts what a glob matches."""

from collections.abc import Callable, Sequence
from functools import cache

from PySide6.QtCore import QRect, QStringListModel, Qt, Signal
from PySide6.QtGui import QAction, QFocusEvent, QIcon, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QCompleter, QLineEdit, QListView, QMenu, QStyledItemDelegate, QWidget

from aisim_gui.spec.core.units import counted
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.styling import ICONS
from aisim_gui.viewmodel.workload.fields import Field, names_in
from aisim_gui.viewmodel.workload.node_roles import NodeRoles

_ARROW_PX, _CHEVRON_PX = 20, 9
_VISIBLE_OPTIONS = 12
_MIN_WIDTH_FOR_COUNT_PX = 170


@cache
def _chevron() -> QIcon:
    return QIcon(str(ICONS / "chevron_down.svg"))


class KeyEdit(QLineEdit):
    """Its arrow, or Alt+Down, lists typical values, globs and ids, or the entries in `entry_ids`.

    `picked` fires when one of them is taken. Globs are offered only while `takes_globs` is set.
    """

    picked = Signal()

    def __init__(self, field: Field, roles: Callable[[], NodeRoles | None], parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.field, self.takes_globs, self.count_text = field, True, ""
        self.entry_ids: Callable[[], Sequence[str]] = tuple
        self._roles, self._offers = roles, QStringListModel(self)
        self._arrow_px = _ARROW_PX if field.names or field.typical else 0
        self.setPlaceholderText(field.hint)
        self.setToolTip(tooltip(field.label, field.help))
        self.setAccessibleName(field.label)
        self.setMouseTracking(True)
        self.textChanged.connect(self.recount)
        self._reserve_room()

    def recount(self) -> None:
        """Count the nodes that the text matches on the present chip."""
        roles = self._roles() if self.field.names not in ("", "entries") else None
        count = roles.count(self.field, self.text()) if roles else None
        self.count_text = "" if count is None else counted(count, "PE" if self.field.names == "pes" else "node")
        self._reserve_room()

    def show_options(self) -> None:
        self._install_completer()
        self.setFocus()
        if self.field.names == "entries":
            self._show_entries()
        elif completer := self.completer():
            roles = self._roles() if self.field.names else None
            options = roles.options(self.field, not self.takes_globs) if roles else list(self.field.typical)
            self._offers.setStringList(options)
            completer.setCompletionPrefix(self.text())
            completer.complete()
            if (popup := completer.popup()) and popup.currentIndex().row() < _VISIBLE_OPTIONS:
                popup.scrollToTop()  # the globs come first

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            if self._arrow_px:
                corner = self.width() - (_ARROW_PX + _CHEVRON_PX) // 2, (self.height() - _CHEVRON_PX) // 2
                _chevron().paint(painter, QRect(*corner, _CHEVRON_PX, _CHEVRON_PX))
            if self._count_px():
                painter.setPen(self.palette().placeholderText().color())
                right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                painter.drawText(self.rect().adjusted(0, 0, -self._arrow_px - 2, 0), right, self.count_text)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._reserve_room()
        super().resizeEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._install_completer()
        super().focusInEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._is_on_arrow(event):
            self.show_options()
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.setCursor(Qt.CursorShape.ArrowCursor if self._is_on_arrow(event) else Qt.CursorShape.IBeamCursor)
        super().mouseMoveEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down and event.modifiers() & Qt.KeyboardModifier.AltModifier:
            self.show_options()
        else:
            super().keyPressEvent(event)

    def _install_completer(self) -> None:
        """Build the list of options on first use. Its pop-up takes longer to build than the field itself."""
        if self._arrow_px and self.field.names != "entries" and not self.completer():
            completer = QCompleter(self._offers, self)
            completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
            completer.setMaxVisibleItems(_VISIBLE_OPTIONS)
            completer.activated.connect(self._take, Qt.ConnectionType.QueuedConnection)
            completer.setPopup(popup := QListView(uniformItemSizes=True))
            popup.setProperty("role", "popup")
            popup.setItemDelegate(QStyledItemDelegate(popup))  # the completer's own ignores the style sheet
            self.setCompleter(completer)
            self.textEdited.connect(self._complete)

    def _is_on_arrow(self, event: QMouseEvent) -> bool:
        return bool(self._arrow_px) and event.position().x() >= self.width() - self._arrow_px

    def _count_px(self) -> int:
        has_room = self.count_text and self.width() >= _MIN_WIDTH_FOR_COUNT_PX
        return self.fontMetrics().horizontalAdvance(self.count_text) + 6 if has_room else 0

    def _reserve_room(self) -> None:
        self.setTextMargins(0, 0, max(self._arrow_px - 8, 0) + self._count_px(), 0)

    def _complete(self, text: str) -> None:
        """Offer completions of the last id in the text."""
        roles = self._roles() if self.field.names else None
        earlier, comma, typed = text.rpartition(",")
        found = roles.completions(self.field, typed.strip(), not self.takes_globs) if roles else []
        self._offers.setStringList([f"{earlier}{comma}{' ' * bool(comma)}{name}" for name in found])

    def _show_entries(self) -> None:
        menu, chosen = QMenu(self), names_in(self.text())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for name in dict.fromkeys([*self.entry_ids(), *chosen[:20]]):
            action = menu.addAction(name.replace("&", "&&"))
            action.setData(name)
            action.setCheckable(True)
            action.setChecked(name in chosen)
        if menu.isEmpty():
            menu.addAction("There is no other entry yet").setEnabled(False)
        menu.triggered.connect(self._toggle_entry)
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _toggle_entry(self, action: QAction) -> None:
        others = [name for name in names_in(self.text()) if name != action.data()]
        self.setText(", ".join(others + [action.data()] * action.isChecked()))
        self.picked.emit()

    def _take(self, option: str) -> None:
        self.setText(option)  # Qt itself does this only if the field has the focus
        self.picked.emit()
