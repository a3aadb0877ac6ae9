"""The Workload panel: ready entries to add, a table of the entries, and a form for one of them."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from PySide6.QtCore import QItemSelectionModel, QModelIndex, Qt
from PySide6.QtGui import QAction, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QMenu, QPushButton, QToolButton, QVBoxLayout

from aisim_gui.ui.panels.workload.add_menu import AddMenu, EmptyPage
from aisim_gui.ui.panels.workload.detail_form import DetailForm
from aisim_gui.ui.panels.workload.table_view import EntryTable
from aisim_gui.ui.widgets.basic import ElidedLabel, tooltip
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.workload.table import WorkloadModel

# The texts of the buttons on each side of the hint, by command id.
_ROW_BUTTONS = {"after-previous": "After previous", "duplicate-entries": "Duplicate", "remove": "Remove"}
_WORKLOAD_BUTTONS = {"undo": "Undo", "redo": "Redo", "save-workload": "Save as…"}
_FORM_SHARE, _FORM_WIDTHS_PX = 0.32, (350, 460)
_EMPTY_HINT = "The workload is empty. Click an entry below: it arrives filled in for this chip, and runs at once."


class WorkloadPanel(Panel):
    def __init__(self, model: WorkloadModel, theme: Theme) -> None:
        super().__init__()
        self.model, self.view, self.form = model, EntryTable(model, theme), DetailForm(model, theme)
        self.add_button, self.empty_page = QPushButton("+ Add"), EmptyPage(model.add)
        self.add_menu, self.hint = AddMenu(lambda: model.roles, model.add, self), ElidedLabel("muted")
        self.add_button.setProperty("role", "primary")
        self.add_button.setToolTip("Add a pattern, a collective, a kernel or a single transfer")
        self.add_button.clicked.connect(self._open_add_menu)
        self._lay_out()
        self.view.selectionModel().currentRowChanged.connect(self._select_row)
        self.view.horizontalHeader().sortIndicatorChanged.connect(self._show_hint)
        self.view.selectionModel().selectionChanged.connect(self.commands_changed)
        model.sorted.connect(self._refresh)
        model.changed.connect(self._refresh)
        model.mistakes_changed.connect(self._show_details)
        model.entry_added.connect(lambda: self._go_to(len(model.workload.entries) - 1))
        model.selection_changed.connect(self._follow_selection)
        self._refresh()

    def commands(self) -> Iterator[Command]:
        model, chosen, has_chosen = self.model, self.view.chosen_entries, self.view.selectionModel().hasSelection
        yield Command("remove", "Remove selected transactions", "Del", lambda: model.remove(chosen()), has_chosen)
        yield Command(
            "clear",
            "Remove all transactions",
            "",
            lambda: model.remove(range(len(model.workload.entries))),
            lambda: model.workload.entries,
        )
        for name, title, act in (
            ("duplicate-entries", "Duplicate selected transactions", model.duplicate),
            ("after-previous", "Start after the previous transaction", model.wait_for_previous),
        ):
            yield Command(name, title, "", partial(self._act_on_chosen, act), has_chosen, menu="&Edit")

    def connect_actions(self, actions: Mapping[str, QAction]) -> None:
        for name, text in (_ROW_BUTTONS | _WORKLOAD_BUTTONS).items():
            actions[name].setIconText(text)
            button = QToolButton()
            button.setDefaultAction(actions[name])
            self._buttons.insertWidget(self._buttons.indexOf(self.hint) if name in _ROW_BUTTONS else -1, button)
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        menu = QMenu(self)
        menu.addActions([actions[name] for name in (*_ROW_BUTTONS, "clear")])
        self.view.customContextMenuRequested.connect(lambda point: menu.popup(self.view.viewport().mapToGlobal(point)))

    def set_theme(self, theme: Theme) -> None:
        self.view.rows.theme = self.form.theme = theme
        self._fit()
        self._show_details()

    def warm_up(self) -> None:
        if not self.isVisible() and (count := len(self.model.workload.entries)):
            self.form.show_entry(min(self.view.marked, count - 1))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.view.scrollTo(self.view.currentIndex())
        self._show_details()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _lay_out(self) -> None:
        self._buttons, table, whole = QHBoxLayout(), QVBoxLayout(), QHBoxLayout(self)
        self._buttons.setSpacing(2)
        self._buttons.addWidget(self.add_button)
        self._buttons.addSpacing(4)
        self._buttons.addWidget(self.hint, 1)
        self.hint.setContentsMargins(10, 0, 6, 0)
        table.setContentsMargins(10, 5, 0, 2)
        table.setSpacing(2)
        table.addLayout(self._buttons)
        table.addWidget(self.view, 1)
        table.addWidget(self.empty_page, 1)
        whole.setContentsMargins(0, 0, 4, 0)
        whole.setSpacing(4)
        whole.addLayout(table, 1)
        whole.addWidget(self.form)

    def _fit(self) -> None:
        least_px, most_px = map(self.form.theme.type_px, _FORM_WIDTHS_PX)
        self.form.setFixedWidth(min(max(int(self.width() * _FORM_SHARE), least_px), most_px))
        self.view.fit_columns()

    def _act_on_chosen(self, act: Callable[[list[int]], None]) -> None:
        self.form.finish_typing()  # a tool button takes no focus, so the field has not been left
        act(self.view.chosen_entries())

    def _open_add_menu(self) -> None:
        self.add_menu.popup(self.add_button.mapToGlobal(self.add_button.rect().bottomLeft()))

    def _refresh(self) -> None:
        self.view.rows.refresh()
        self._show_hint()
        if self.model.result:
            self._follow_selection()
        self._show_details()

    def _show_hint(self) -> None:
        workload = self.model.workload
        usual = "Sorting…" if self.model.is_sorting else workload.description or "Double-click a cell to edit it."
        self.hint.setText(usual if workload.entries else _EMPTY_HINT)
        self.hint.setToolTip(tooltip(workload.description) if workload.description else "")

    def _show_details(self) -> None:
        """Show the marked entry in the form or, if the workload is empty, the ready entries."""
        if not self.isVisible():
            return
        count = len(self.model.workload.entries)
        for widget in (self.view, self.form):
            widget.setVisible(count > 0)
        if count and self.empty_page.isAncestorOf(self.window().focusWidget() or self):
            self.view.setFocus()  # otherwise Qt would move the focus from the hidden button to the toolbar
        self.empty_page.setVisible(count == 0)
        if count:
            self.view.marked = min(self.view.marked, count - 1)
            self.form.show_entry(self.view.marked)
            self.view.viewport().update()
        else:
            self.empty_page.offer(self.model.roles)

    def _select_row(self, current: QModelIndex) -> None:
        if current.isValid():
            self.view.marked = int(self.view.rows.entries_in(current.row()))
            self.model.select(self.view.marked)
            self._show_details()

    def _follow_selection(self) -> None:
        if (entry := self.model.selected_entry) is not None:
            self._go_to(entry)
        elif not self.model.has_selected_transaction:
            self.view.selectionModel().clear()

    def _go_to(self, entry: int) -> None:
        # Taking the focus makes the first row current, but does not select it.
        row = self.view.rows.row_of(entry)
        if row != self.view.currentIndex().row() or not self.view.selectionModel().hasSelection():
            flags = QItemSelectionModel.SelectionFlag.ClearAndSelect | QItemSelectionModel.SelectionFlag.Rows
            self.view.selectionModel().setCurrentIndex(self.view.rows.index(row, 0), flags)
