"""The form that adds a transaction, or a pattern of transactions, to the workload. Clicks on the canvas fill it in."""

import glob
from collections.abc import Iterator
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.topology.kinds import ACCELERATOR_KINDS, PE_KINDS, SENDING_KINDS
from aisim_gui.study.document.document import Document
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.ui.widgets.basic import text_label
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.key_edit import KeyEdit
from aisim_gui.viewmodel.route_preview import RoutePreview, preview_of
from aisim_gui.viewmodel.workload.fields import FIELDS, PATTERNS, TYPES, labelled_cause, names_in, takes_globs
from aisim_gui.viewmodel.workload.inject_fields import FIRST_TEXTS, entry_keys, field_names, variants_of
from aisim_gui.viewmodel.workload.node_roles import NodeRoles, roles_of

# The kinds of node that a click adds to a collective's ranks: accelerators, and the DMA engines of PEs.
_RANK_KINDS = {*ACCELERATOR_KINDS, *(kind for kind in SENDING_KINDS if kind in PE_KINDS)}
_END_TAGS = {"dma_read": ("reader", "from"), "memory_write": ("to", "to"), "memory_read": ("from", "from")}


class InjectForm(QWidget):
    injected = Signal()

    def __init__(
        self, document: Document, runs: RunController, selection: Selection, route_preview: RoutePreview
    ) -> None:
        super().__init__()
        self._document, self._runs, self._selection, self._route_preview = document, runs, selection, route_preview
        self.type = _combo_box(TYPES, "Type of transaction")
        self.pattern = _combo_box(PATTERNS, "Pattern or algorithm")
        self.fields = {name: KeyEdit(FIELDS[name], self._roles) for name in FIRST_TEXTS}
        self._labels = {name: text_label(FIELDS[name].label, "muted") for name in FIRST_TEXTS}
        self.verdict = text_label(wrap=True)
        self.button = QPushButton("Inject")
        self.button.setProperty("role", "primary")
        self._lay_out()
        for name, edit in self.fields.items():
            for widget in (self._labels[name], edit):  # the grid adopts only the fields that are shown
                widget.setParent(self)
            edit.setText(FIRST_TEXTS[name])
            edit.textEdited.connect(self._show_preview)
            edit.picked.connect(self._show_preview)
        self.type.currentIndexChanged.connect(self._show_variants)
        self.pattern.currentIndexChanged.connect(self._show_fields)
        self.button.clicked.connect(self.inject)
        route_preview.ends_changed.connect(self._follow_picks)
        self._floorplan: bytes | None = None  # identifies the floorplan that the fields refer to
        self._selection.changed.connect(self._follow_selection)
        self._runs.chip_changed.connect(self._follow_chip)
        self._follow_chip()
        self._show_fields()

    def commands(self) -> Iterator[Command]:
        yield Command("inject", "Inject", "Ctrl+I", self.inject, lambda: self._runs.chip)

    def inject(self) -> None:
        if self._runs.chip is None or (keys := self._show_preview()) is None:
            return
        try:
            self._document.add(keys)
        except InputError as error:
            self._set_message(labelled_cause(error.problems[0]), "error")
        else:
            self.injected.emit()

    def reset(self) -> None:
        self.type.setCurrentIndex(0)
        self.pattern.setCurrentIndex(0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Inject on Enter, which the fields and drop-downs pass up to the form."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.inject()
        else:
            super().keyPressEvent(event)

    def _lay_out(self) -> None:
        top, bottom, self._grid = QHBoxLayout(), QHBoxLayout(), QGridLayout()
        top.addWidget(text_label("INJECT", "heading"))
        top.addSpacing(2)
        top.addWidget(self.type, 1)
        top.addWidget(self.pattern, 1)
        bottom.addWidget(self.verdict, 1)
        bottom.addWidget(self.button, 0, Qt.AlignmentFlag.AlignBottom)
        self._grid.setSpacing(5)
        for column in (1, 3):
            self._grid.setColumnStretch(column, 1)
        # Reserve two lines, so that the form does not jump as the pointer moves.
        self.verdict.setMinimumHeight(2 * self.verdict.fontMetrics().lineSpacing() + 2)
        column_layout = QVBoxLayout(self)
        column_layout.setContentsMargins(10, 8, 10, 8)
        column_layout.setSpacing(6)
        for part in (top, self._grid, bottom):
            column_layout.addLayout(part)

    def _roles(self) -> NodeRoles | None:
        return roles_of(self._runs.chip) if self._runs.chip else None

    def _shown_fields(self) -> tuple[str, ...]:
        return field_names(self.type.currentData(), self.pattern.currentData())

    def _show_variants(self) -> None:
        variants, chosen = variants_of(self.type.currentData()), self.pattern.currentData()
        with QSignalBlocker(self.pattern):
            self.pattern.clear()
            for value, title in variants.items():
                self.pattern.addItem(title, value)
            self.pattern.setCurrentIndex(max(self.pattern.findData(chosen), 0))
        self.pattern.setEnabled(len(variants) > 1)
        self._show_fields()

    def _show_fields(self) -> None:
        shown = self._shown_fields()
        for name in self.fields:
            for widget in (self._labels[name], self.fields[name]):
                self._grid.removeWidget(widget)
                widget.hide()
        cell = 0
        previous: QWidget = self.pattern
        for name in shown:
            wide = FIELDS[name].is_wide
            cell += cell % 2 if wide else 0
            row, column = cell // 2, cell % 2 * 2
            self._grid.addWidget(self._labels[name], row, column)
            self._grid.addWidget(self.fields[name], row, column + 1, 1, 3 if wide else 1)
            self._labels[name].show()
            self.fields[name].show()
            self.fields[name].home(False)
            self.fields[name].takes_globs = takes_globs(self.type.currentData(), self.pattern.currentIndex() > 0, name)
            QWidget.setTabOrder(previous, previous := self.fields[name])
            cell += 2 if wide else 1
        self._route_preview.tags = _END_TAGS.get(self.type.currentData(), ("from", "to"))
        if self._route_preview.source is not None:
            self._follow_picks()
        self._follow_selection()
        self._show_preview()

    def _follow_chip(self) -> None:
        chip = self._runs.chip
        before, self._floorplan = self._floorplan, chip.floorplan.identity if chip else None
        if before != self._floorplan:
            for name in ("src", "dst", "pe", "hot", "ranks", "root"):
                self.fields[name].clear()
        self._show_preview()
        self._route_preview.show(None)  # a collective's preview would otherwise highlight the new chip at once

    def _follow_picks(self) -> None:
        if (chip := self._runs.chip) is None:
            return
        route_preview, shown = self._route_preview, self._shown_fields()
        if "ranks" in shown:  # a collective has no ends; its ranks come from the selection
            route_preview.set_ends()
            return
        source, target = (
            "" if end is None else chip.fabric.names[end] for end in (route_preview.source, route_preview.target)
        )
        if "src" in shown and "dst" in shown:
            # The first click picks the initiator, which for a read is the destination.
            first, second = ("dst", "src") if self.type.currentData() == "dma_read" else ("src", "dst")
            self.fields[first].setText(source)
            self.fields[second].setText(target)
        else:  # the host is the other end, so one pick is enough
            for name in {"src", "dst"}.intersection(shown):
                self.fields[name].setText(target or source)
        self._show_preview()

    def _follow_selection(self) -> None:
        if self._selection.transaction is not None:
            self._route_preview.show(None)  # the selected transaction's route takes over the canvas
            return
        if (chip := self._runs.chip) is None or (name := self._shown_fields()[0]) not in ("pe", "ranks"):
            return
        selection, field = self._selection, self.fields[name]
        if self.isHidden() or not (selection.group or selection.place is not None):
            return
        if selection.group:
            field.setText(f"{glob.escape(selection.group)}.*")
        elif selection.place is not None and chip.fabric.is_node(selection.place):
            node = chip.fabric.nodes[selection.place]
            if name == "pe":
                field.setText(node.id)
            elif node.spec.kind in _RANK_KINDS:
                earlier = [rank for rank in names_in(field.text()) if rank in chip.topology.nodes]
                field.setText(", ".join(dict.fromkeys([*earlier, node.id])))
        self._show_preview()

    def _show_preview(self) -> dict[str, Any] | None:
        """Show a preview of the transaction, or the form's problem. Returns the entry's keys if they are valid."""
        texts = {name: self.fields[name].text() for name in self._shown_fields()}
        keys, preview = None, None
        if self._runs.chip is None or not all(texts[name].strip() for name in texts.keys() & {"src", "dst"}):
            picking = "Open a chip" if "pe" in texts else "Click a source, point at a target"
            self._set_message(
                f"{picking if len(texts.keys() & {'src', 'dst'}) != 1 else 'Click a memory'}, and press Enter.", "muted"
            )
        else:
            try:
                entry = entry_keys(self.type.currentData(), self.pattern.currentData(), texts)
                preview, keys = preview_of(self._runs.chip, entry), entry
                self._set_message(preview.headline, "")
            except InputError as error:
                self._set_message(labelled_cause(error.problems[0]), "error")
        self.button.setEnabled(keys is not None)
        self._route_preview.show(preview)
        return keys

    def _set_message(self, text: str, role: str) -> None:
        self.verdict.setText(text)
        if self.verdict.property("role") != role:
            self.verdict.setProperty("role", role)
            self.style().polish(self.verdict)


def _combo_box(options: dict[str, str], name: str) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName(name)
    box.setMaxVisibleItems(len(options))
    for value, title in options.items():
        box.addItem(title, value)
    return box
