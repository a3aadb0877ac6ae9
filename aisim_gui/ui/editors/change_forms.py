"""The commands and dialogs that change the chip's parts, their parameters, the routers and the routing."""

import glob
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QMessageBox, QWidget

from aisim_gui.design.chip import Chip
from aisim_gui.design.editable_parameters import ROUTING, WIRE_ENERGY, glob_like, keys_at, scopes_at, value_at
from aisim_gui.design.fabric_parameters import FabricParameter, fabric_parameters
from aisim_gui.design.router_parameters import ROUTER_KEYS, RouterParameter, router_parameters
from aisim_gui.spec.core.errors import Problem
from aisim_gui.spec.topology.kinds import NODE_KINDS
from aisim_gui.spec.topology.overrides import PARAMETERS
from aisim_gui.spec.topology.parameter_text import format_parameter, unit_of
from aisim_gui.spec.topology.topology import Routing
from aisim_gui.study.chip_editor import ChipEditor
from aisim_gui.study.document.document import Document
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.ui.widgets.basic import format_cause, text_label
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.workers.latest_job import Refused

if TYPE_CHECKING:
    from aisim_gui.design.edits.operations import Edit

_GLOB_SCOPE = "Everything that matches a glob"
_ROUTING_HELP: dict[Routing, str] = {
    "shortest": "Each transfer takes the route with the lowest latency.",
    "dimension_order": "Each transfer crosses a grid one dimension at a time.",
    "hashed": "Each transaction picks one of the shortest routes.",
    "sprayed": "Each payload is split over all the shortest routes.",
    "adaptive": "Each packet takes any shortest route that has room. Flows keep to dimension order.",
}


class ChangeForm(QDialog):
    """A dialog that calls `apply` to change the chip. If the change is refused, it stays open and shows the problem."""

    def __init__(
        self,
        parent: QWidget,
        document: Document,
        title: str,
        fields: dict[str, QWidget],
        apply: Callable[[Refused], object],
    ) -> None:
        super().__init__(parent)
        self._document, self._change, self.fields = document, apply, fields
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
        self._change(self._show_problem)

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
    """The commands that change the selected parts. `form` is the most recent dialog, and `offer` the last question."""

    def __init__(
        self, parent: QWidget, document: Document, runs: RunController, selection: Selection, editor: ChipEditor
    ) -> None:
        self._parent, self._document, self._runs = parent, document, runs
        self._selection, self._editor = selection, editor
        self.form: ChangeForm | None = None
        self.offer: QMessageBox | None = None

    def commands(self) -> Iterator[Command]:
        selection = self._selection

        def has_parts() -> bool:
            return selection.has_parts

        def has_one_block() -> bool:
            return has_parts() and not selection.parts and "->" not in self._names()[0]

        has_chip, has_place = (lambda: self._runs.chip), (lambda: selection.place is not None)
        yield Command("edit-figure", "Edit a parameter…", "F2", self.edit_parameter, has_place)
        yield Command("rename-part", "Rename…", "", self.rename, has_one_block)
        yield Command("add-node", "Add a node…", "", self.add_node, has_chip)
        yield Command("add-link", "Add a link…", "", self.add_link, has_chip)
        yield Command("fail", "Mark as failed", "", self.fail, has_parts)
        yield Command("remove-part", "Delete", "", self.remove, has_parts)

    def edit(self, edit: "Edit", refused: Refused | None = None) -> None:
        """Edit the chip's structure. If its file has no entries to edit, offer to edit a copy instead."""
        from aisim_gui.design.editing import why_generated

        if (chip := self._runs.chip) and (cause := why_generated(chip.input_file)):
            self._offer_copy(f"{chip.path.name} {cause}.", edit, refused)
        else:
            self._editor.apply(edit, in_place=True, refused=refused)

    def edit_parameter(self, key: str | None = None) -> None:
        if (chip := self._runs.chip) and key == ROUTING:
            self.form = _choose_routing(self._parent, self._document, chip)
        elif chip and key == WIRE_ENERGY:
            meaning = "The energy of each millimetre of a link that has no pj_per_bit of its own."
            value = chip.topology.pj_per_bit_mm
            self.form = _edit_system_key(self._parent, self._document, WIRE_ENERGY, "Wire energy", value, meaning)
        elif chip and key and key.startswith("system:"):
            routers = self._runs.result.trace.routers if self._runs.result else None
            if parameter := router_parameters(chip, routers).get(key.removeprefix("system:")):
                self.form = _edit_router_key(self._parent, self._document, parameter)
        elif chip and key and key.startswith("node:"):
            if of_fabric := fabric_parameters(chip).get(key.removeprefix("node:")):
                self.form = _edit_fabric_key(self._parent, self._document, of_fabric)
        elif chip and (place := self._selection.place) is not None:
            # A node and a link have different parameters, so the last part selected decides which of them are set.
            is_link, places = not chip.fabric.is_node(place), chip.place_names
            names = tuple(name for name in self._selection.parts if ("->" in name) == is_link and name in places)
            set_all = partial(self._set_on_all, chip, names) if len(names) > 1 else None
            self.form = _edit_parameter(self._parent, self._document, chip, place, key, len(names), set_all)

    def rename(self) -> None:
        from aisim_gui.design.edits.operations import Rename

        name = QLineEdit(old := self._names()[0])
        name.selectAll()
        self._open_form(f"Rename {old}", {"Id": name}, lambda: Rename(old, name.text()))

    def add_link(self) -> None:
        from aisim_gui.design.edits.operations import AddLink

        src, dst = map(QLineEdit, [*(name for name in self._names() if "->" not in name), "", ""][:2])
        values = {key: QLineEdit(placeholderText="like its peers") for key in ("bw_gbs", "latency_ns")}

        def edit() -> "Edit":
            keys = {key: text for key, field in values.items() if (text := field.text().strip())}
            return AddLink(src.text().strip(), dst.text().strip(), keys)

        fields = {"From": src, "To": dst, "Bandwidth": values["bw_gbs"], "Latency": values["latency_ns"]}
        self._open_form("Add a link", dict(fields), edit)

    def add_node(self) -> None:
        from aisim_gui.design.edits.operations import AddNode

        name, kind = QLineEdit(placeholderText="an unused id"), QComboBox()
        kind.addItems(list(NODE_KINDS))
        fields: dict[str, QWidget] = {"Kind": kind, "Id": name}
        self._open_form("Add a node", fields, lambda: AddNode(kind.currentText(), name.text().strip() or None))

    def fail(self) -> None:
        if chip := self._runs.chip:
            self._document.set(*(f"{target}:failed=true" for target in self._targets(chip)))

    def remove(self) -> None:
        from aisim_gui.design.edits.operations import Remove

        if (chip := self._runs.chip) and _has_entries(chip):
            self.edit(Remove(self._names()))
        elif chip:
            self._document.set(*(f"{target}:removed=true" for target in self._targets(chip)))

    def _names(self) -> tuple[str, ...]:
        return self._selection.part_names(self._runs.chip) if self._runs.chip else ()

    def _targets(self, chip: Chip) -> list[str]:
        """List the selection as targets of changes. Links come first, since a node takes its links with it."""
        names = sorted(self._names(), key=lambda name: ("->" not in name, -name.count(".")))
        return [name if name in chip.place_names else f"{glob.escape(name)}.*" for name in names]

    def _set_on_all(self, chip: Chip, names: tuple[str, ...], key: str, value: str, refused: Refused) -> None:
        from aisim_gui.design.edits.operations import SetParameter

        if _has_entries(chip):
            self._editor.apply(SetParameter(names, key, value), refused=refused)
        else:
            self._document.set(*(f"{name}:{key}={value}" for name in names), refused=refused)

    def _open_form(self, title: str, fields: dict[str, QWidget], edit: Callable[[], "Edit"]) -> None:
        self.form = ChangeForm(self._parent, self._document, title, fields, lambda refused: self.edit(edit(), refused))

    def _offer_copy(self, cause: str, edit: "Edit", refused: Refused | None) -> None:
        def answer() -> None:
            if offer.clickedButton() is accept:
                self._editor.apply_to_copy(edit, refused)
            else:
                self._editor.finished.announce()

        offer = self.offer = QMessageBox(self._parent)
        offer.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        offer.setWindowTitle("Edit a copy")
        offer.setTextFormat(Qt.TextFormat.PlainText)
        offer.setText(f"{cause}\n\nMake this edit in a copy, in aisim's own format? The original stays in the study.")
        offer.setDefaultButton(accept := offer.addButton("Edit a copy", QMessageBox.ButtonRole.AcceptRole))
        accept.setProperty("role", "primary")
        offer.addButton(QMessageBox.StandardButton.Cancel)
        offer.finished.connect(answer)
        offer.open()


def _has_entries(chip: Chip) -> bool:
    """Tell whether edits can be written into the chip's text. Otherwise they are held as overrides."""
    return chip.system is None and not chip.input_file.imported and chip.design.text is not None


def _edit_parameter(
    parent: QWidget,
    document: Document,
    chip: Chip,
    place: int,
    key: str | None,
    selected_count: int,
    set_all: Callable[[str, str, Refused], None] | None,
) -> ChangeForm:
    """Open the form for a place. `set_all` sets a key on every selected part, if there are several."""
    parameter, value, scope = QComboBox(), QLineEdit(), QComboBox()
    pattern = QLineEdit(glob_like(chip.fabric.names[place]))
    selected = f"{selected_count:,} selected {'nodes' if chip.fabric.is_node(place) else 'links'}"
    parameter.addItems(keys_at(chip, place))
    parameter.setCurrentText(key or "")
    value.setToolTip('A number without a unit uses the unit in the parameter’s name. Type "none" to remove a limit.')

    def apply(refused: Refused) -> None:
        key, text = parameter.currentText(), value.text().strip()
        if set_all and scope.currentIndex() == 0:
            set_all(key, text, refused)
            return
        target, unit = scope.currentData() or f"{pattern.text()}:{key}", f" {unit_of(key)}".rstrip()
        unit = unit if target.startswith(PARAMETERS) and text[-1:].isdigit() else ""
        document.set(f"{target}={text}{unit}", refused=refused)

    def show_parameter() -> None:
        value.setText(value_at(chip, place, parameter.currentText()))
        value.selectAll()
        scope.clear()
        scope.addItems([f"The {selected}"] if set_all else [])
        for label, target in (scopes_at(chip, place, parameter.currentText()) | {_GLOB_SCOPE: ""}).items():
            scope.addItem(label, target)

    fields: dict[str, QWidget] = {"Parameter": parameter, "Value": value, "Apply to": scope, "Glob": pattern}
    form = ChangeForm(parent, document, selected if set_all else chip.fabric.label(place), fields, apply)
    scope.currentTextChanged.connect(lambda text: form.rows.setRowVisible(pattern, text == _GLOB_SCOPE))
    parameter.currentIndexChanged.connect(show_parameter)
    show_parameter()
    value.setFocus()
    return form


def _edit_router_key(parent: QWidget, document: Document, parameter: RouterParameter) -> ChangeForm:
    reset = ' Type "none" for the default.' * (parameter.key != "vcs")
    meaning = ROUTER_KEYS[parameter.key][1] + reset
    return _edit_system_key(parent, document, parameter.target, parameter.label, parameter.number, meaning)


def _edit_system_key(
    parent: QWidget, document: Document, target: str, title: str, number: float | None, meaning: str
) -> ChangeForm:
    key = target.removeprefix("system:")
    value = QLineEdit(format_parameter(number, unit_of(key), digits=12))
    value.selectAll()

    def apply(refused: Refused) -> None:
        document.set(f"{target}={value.text().strip()}", refused=refused)

    return ChangeForm(parent, document, title, {key: value, "": text_label(meaning, "muted", wrap=True)}, apply)


def _edit_fabric_key(parent: QWidget, document: Document, parameter: FabricParameter) -> ChangeForm:
    value = QComboBox(editable=not parameter.is_name)
    value.addItems(parameter.values)
    value.setCurrentText(parameter.text)

    def apply(refused: Refused) -> None:
        document.set(f"{parameter.target}={value.currentText().strip()}", refused=refused)

    fields: dict[str, QWidget] = {parameter.key: value, "": text_label(parameter.meaning, "muted", wrap=True)}
    return ChangeForm(parent, document, parameter.label, fields, apply)


def _choose_routing(parent: QWidget, document: Document, chip: Chip) -> ChangeForm:
    policy, meaning = QComboBox(), text_label(_ROUTING_HELP[chip.topology.routing], "muted", wrap=True)
    policy.addItems(list(_ROUTING_HELP))
    policy.setCurrentText(chip.topology.routing)
    policy.currentTextChanged.connect(lambda name: meaning.setText(_ROUTING_HELP[name]))
    fields: dict[str, QWidget] = {"Policy": policy, "": meaning}

    def apply(refused: Refused) -> None:
        document.set(f"{ROUTING}={policy.currentText()}", refused=refused)

    return ChangeForm(parent, document, "Routing", fields, apply)
