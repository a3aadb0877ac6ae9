"""The dialogs that change the chip: edit a parameter, choose the routing, add a node and add a link."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from aisim_gui.design.chip import Chip
from aisim_gui.design.editable_parameters import ROUTING, glob_like, keys_at, scopes_at, value_at
from aisim_gui.spec.core.errors import Problem
from aisim_gui.spec.topology.kinds import NODE_KINDS
from aisim_gui.spec.topology.overrides import ADD, PARAMETERS
from aisim_gui.spec.topology.parameter_text import unit_of
from aisim_gui.spec.topology.topology import Routing
from aisim_gui.study.document.document import Document
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.ui.widgets.basic import format_cause, text_label
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.viewmodel.route_preview import RoutePreview

_GLOB_SCOPE = "Everything that matches a glob"
_ROUTING_HELP: dict[Routing, str] = {
    "shortest": "Each transfer takes the route with the lowest latency.",
    "dimension_order": "Each transfer crosses a grid one dimension at a time.",
    "hashed": "Each transaction picks one of the shortest routes.",
    "sprayed": "Each payload is split over all the shortest routes.",
}


class ChangeForm(QDialog):
    """A dialog that applies `changes()` to the chip. If they are refused, it stays open and shows the problem."""

    def __init__(
        self,
        parent: QWidget,
        document: Document,
        title: str,
        fields: dict[str, QWidget],
        changes: Callable[[], list[str]],
    ) -> None:
        super().__init__(parent)
        self._document, self._changes, self.fields = document, changes, fields
        self._is_waiting = False
        self.problem = text_label(role="error", wrap=True)
        self.setWindowTitle(title)
        self.setMinimumWidth(380)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton("Apply", QDialogButtonBox.ButtonRole.AcceptRole).setProperty("role", "primary")
        buttons.accepted.connect(self._apply)
        buttons.rejected.connect(self.reject)
        self.rows = QFormLayout(self)
        self.rows.addRow(text_label(title, "title", wrap=True))
        for label, field in fields.items():
            self.rows.addRow(label, field)
        self.rows.addRow(self.problem)
        self.rows.addRow(buttons)
        self.problem.hide()
        self._document.design_changed.connect(self._close_if_applied)
        self.finished.connect(self._disconnect)
        self.open()

    def _apply(self) -> None:
        self._is_waiting = True
        self._document.set(*self._changes(), refused=self._show_problem)

    def _show_problem(self, problems: Sequence[Problem]) -> None:
        if self._is_waiting:
            self._is_waiting = False
            self.problem.setText(format_cause(problems[0]))
            self.problem.show()

    def _close_if_applied(self) -> None:
        if self._is_waiting:
            self.accept()

    def _disconnect(self) -> None:
        self._is_waiting = False
        self._document.design_changed.disconnect(self._close_if_applied)


class ChipChanges:
    """The commands that change the selected node or link. `form` is the most recent dialog."""

    def __init__(
        self,
        parent: QWidget,
        document: Document,
        runs: RunController,
        selection: Selection,
        route_preview: RoutePreview,
    ) -> None:
        self._parent, self._document, self._runs = parent, document, runs
        self._selection, self._route_preview = selection, route_preview
        self.form: ChangeForm | None = None

    def commands(self) -> Iterator[Command]:
        has_chip, has_place = (lambda: self._runs.chip), (lambda: self._selection.place is not None)
        yield Command("edit-figure", "Edit a parameter…", "F2", self.edit_parameter, has_place)
        yield Command("add-node", "Add a node…", "", self.add_node, has_chip)
        yield Command("add-link", "Add a link…", "", self.add_link, has_chip)
        yield Command("fail", "Mark the link or node as failed", "", partial(self.set_flag, "failed"), has_place)
        yield Command("remove-part", "Remove the link or node", "", partial(self.set_flag, "removed"), has_place)

    def edit_parameter(self, key: str | None = None) -> None:
        if (chip := self._runs.chip) and key == ROUTING:
            self.form = _choose_routing(self._parent, self._document, chip)
        elif chip and (place := self._selection.place) is not None:
            self.form = _edit_parameter(self._parent, self._document, chip, place, key)

    def add_link(self) -> None:
        if chip := self._runs.chip:
            source, target = self._route_preview.source, self._route_preview.target
            ends = self._selection.place if source is None else source, target
            self.form = _add_link(self._parent, self._document, chip, ends)

    def add_node(self) -> None:
        if chip := self._runs.chip:
            self.form = _add_node(self._parent, self._document, chip, self._selection.place)

    def set_flag(self, key: str) -> None:
        if (chip := self._runs.chip) and (place := self._selection.place) is not None:
            self._document.set(f"{chip.fabric.names[place]}:{key}=true")


def _edit_parameter(parent: QWidget, document: Document, chip: Chip, place: int, key: str | None = None) -> ChangeForm:
    parameter, value, scope, glob = (
        QComboBox(),
        QLineEdit(),
        QComboBox(),
        QLineEdit(glob_like(chip.fabric.names[place])),
    )
    parameter.addItems(keys_at(chip, place))
    parameter.setCurrentText(key or "")
    value.setToolTip('A number without a unit uses the unit in the parameter’s name. Type "none" to remove a limit.')

    def changes() -> list[str]:
        target, text = scope.currentData() or f"{glob.text()}:{parameter.currentText()}", value.text().strip()
        unit = f" {unit_of(parameter.currentText())}".rstrip()
        return [f"{target}={text}{unit if target.startswith(PARAMETERS) and text[-1:].isdigit() else ''}"]

    def show_parameter() -> None:
        value.setText(value_at(chip, place, parameter.currentText()))
        value.selectAll()
        scope.clear()
        for label, target in (scopes_at(chip, place, parameter.currentText()) | {_GLOB_SCOPE: ""}).items():
            scope.addItem(label, target)

    fields: dict[str, QWidget] = {"Parameter": parameter, "Value": value, "Apply to": scope, "Glob": glob}
    form = ChangeForm(parent, document, chip.fabric.label(place), fields, changes)
    scope.currentTextChanged.connect(lambda text: form.rows.setRowVisible(glob, text == _GLOB_SCOPE))
    parameter.currentIndexChanged.connect(show_parameter)
    show_parameter()
    value.setFocus()
    return form


def _choose_routing(parent: QWidget, document: Document, chip: Chip) -> ChangeForm:
    policy, meaning = QComboBox(), text_label(_ROUTING_HELP[chip.topology.routing], "muted", wrap=True)
    policy.addItems(list(_ROUTING_HELP))
    policy.setCurrentText(chip.topology.routing)
    policy.currentTextChanged.connect(lambda name: meaning.setText(_ROUTING_HELP[name]))
    fields: dict[str, QWidget] = {"Policy": policy, "": meaning}
    return ChangeForm(parent, document, "Routing", fields, lambda: [f"{ROUTING}={policy.currentText()}"])


def _add_link(parent: QWidget, document: Document, chip: Chip, ends: tuple[int | None, int | None]) -> ChangeForm:
    src, dst = (
        QLineEdit(chip.fabric.names[end] if end is not None and chip.fabric.is_node(end) else "") for end in ends
    )
    bandwidth, latency = QLineEdit("64 GB/s"), QLineEdit("0 ns")

    def changes() -> list[str]:
        name = f"{src.text().strip()}->{dst.text().strip()}"
        return [
            f"{ADD}{name}:bw_gbs={bandwidth.text()}",
            *[f"{name}:latency_ns={latency.text()}"] * latency.isModified(),
        ]

    return ChangeForm(
        parent, document, "Add a link", {"From": src, "To": dst, "Bandwidth": bandwidth, "Latency": latency}, changes
    )


def _add_node(parent: QWidget, document: Document, chip: Chip, place: int | None) -> ChangeForm:
    near = chip.fabric.names[place] if place is not None and chip.fabric.is_node(place) else ""
    name, kind = QLineEdit("".join(near.rpartition(".")[:2]) + "new"), QComboBox()
    neighbour, bandwidth = QLineEdit(near, placeholderText="no link"), QLineEdit("64 GB/s")
    kind.addItems(list(NODE_KINDS))

    def changes() -> list[str]:
        new, other = name.text().strip(), neighbour.text().strip()
        return [
            f"{ADD}{new}:kind={kind.currentText()}",
            *[f"{ADD}{new}->{other}:bw_gbs={bandwidth.text()}"] * bool(other),
        ]

    fields: dict[str, QWidget] = {"Id": name, "Kind": kind, "Link to": neighbour, "Link bandwidth": bandwidth}
    return ChangeForm(parent, document, "Add a node", fields, changes)
