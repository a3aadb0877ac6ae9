"""The New chip dialog: the families, their settings, and a live preview."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtWidgets import (
    QDialog,
    QFrame,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QPushButton,
    QScrollArea,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from aisim_gui.design.families.catalogue import FAMILIES, remedy_text
from aisim_gui.design.families.settings import SETTINGS
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.ui.canvas.chip_view import ChipView
from aisim_gui.ui.editors.new_chip import pictograms
from aisim_gui.ui.editors.new_chip.settings_form import SettingsForm
from aisim_gui.ui.editors.yaml_style import YamlHighlighter, code_font
from aisim_gui.ui.widgets.basic import ElidedLabel, column, text_label
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.new_chip import NewChipModel

_SMALLEST, _LARGEST = QSize(900, 480), QSize(1360, 760)
_WINDOW_SHARE = 0.88
_FAMILIES_PX, _FAMILY_ROW_PX = 180, 72
_MAX_REMEDIES = 3


class NewChipDialog(QDialog):
    """The dialog is built once. `start` opens it afresh."""

    def __init__(self, parent: QWidget, model: NewChipModel, theme: Theme) -> None:
        super().__init__(parent)
        self.model, self._window = model, parent
        self.setWindowTitle("New chip")
        self.families, self.form, self.view = QListWidget(), SettingsForm(model), ChipView(theme)
        self.yaml, self._pages = QPlainTextEdit(readOnly=True), QStackedWidget()
        self._highlighter = YamlHighlighter(self.yaml.document())
        self.title, self.summary, self.note = ElidedLabel("title"), text_label(), ElidedLabel("muted")
        self._about, self.problem = ElidedLabel("muted"), text_label(role="error", wrap=True)
        self.remedies = [_button("") for _ in range(_MAX_REMEDIES)]
        self.yaml_button, self.create_button = _button("Show YAML"), QPushButton("Create")
        self._problem_bar = self._make_problem_bar()
        self._lay_out()
        self.families.currentRowChanged.connect(lambda row: model.choose(list(FAMILIES)[row]))
        self.yaml_button.toggled.connect(self._show)
        self.finished.connect(lambda: model.stop())
        model.changed.connect(self._show)

    def start(self, theme: Theme) -> None:
        for row, name in enumerate(FAMILIES):
            self.families.item(row).setIcon(pictograms.pictogram(name, theme))
        self._highlighter.set_theme(theme)
        self.view.set_theme(theme)
        self.yaml_button.setChecked(False)
        self.families.setFocus()
        self.model.start()
        self.resize((self._window.size() * _WINDOW_SHARE).boundedTo(_LARGEST).expandedTo(_SMALLEST))
        self.open()

    def accept(self) -> None:
        if self.model.problems:
            return
        try:
            self.model.create()
        except InputError as error:
            self.problem.setText(_sentence(error.problems[0]))
            self._problem_bar.show()
        else:
            super().accept()

    def _lay_out(self) -> None:
        body = QHBoxLayout()
        body.setSpacing(0)
        settings = QScrollArea(widgetResizable=True)
        settings.setWidget(self.form)
        settings.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        settings.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        settings.setFixedWidth(self.form.sizeHint().width())
        body.addWidget(self._family_list())
        body.addWidget(settings)
        body.addWidget(self._preview(), 1)
        whole = QVBoxLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.setSpacing(0)
        whole.addLayout(body, 1)
        whole.addWidget(self._footer())

    def _family_list(self) -> QWidget:
        self.families.setAccessibleName("Family")
        self.families.setProperty("role", "cards")
        self.families.setIconSize(pictograms.SIZE)
        self.families.setFixedWidth(_FAMILIES_PX)
        self.families.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for family in FAMILIES.values():
            item = QListWidgetItem(family.title, self.families)
            item.setFont(ui_font(13, bold=True))
            item.setSizeHint(QSize(0, _FAMILY_ROW_PX))
            item.setToolTip(wrapped_tip(family.title, family.summary))
        return self.families

    def _preview(self) -> QWidget:
        self.yaml.setAccessibleName("The new chip's YAML")
        self.yaml.setFont(code_font())
        self.yaml.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for page in (self.view, self.yaml):
            self._pages.addWidget(page)
        self.yaml_button.setCheckable(True)
        self.title.setContentsMargins(0, 0, 0, 3)
        self._about.setContentsMargins(0, 0, 0, 10)
        under = QWidget()
        row = QHBoxLayout(under)
        row.setContentsMargins(0, 8, 0, 0)
        row.addWidget(self.summary, 1)
        row.addWidget(self.yaml_button)
        preview = column((self.title, 0), (self._about, 0), (self._problem_bar, 0), (self._pages, 1), (under, 0))
        preview.setContentsMargins(4, 14, 16, 10)
        return preview

    def _make_problem_bar(self) -> QFrame:
        bar = QFrame()
        bar.setProperty("role", "problem")
        row = QHBoxLayout(bar)
        row.setContentsMargins(10, 6, 8, 6)
        row.addWidget(self.problem, 1)
        for index, button in enumerate(self.remedies):
            button.clicked.connect(partial(self._apply_remedy, index))
            row.addWidget(button)
        return bar

    def _footer(self) -> QFrame:
        footer, cancel = QFrame(), _button("Cancel")
        footer.setProperty("role", "strip")
        self.create_button.setProperty("role", "primary")
        self.create_button.setDefault(True)
        self.create_button.clicked.connect(self.accept)
        cancel.clicked.connect(self.reject)
        row = QHBoxLayout(footer)
        row.setContentsMargins(16, 10, 16, 10)
        row.addWidget(self.note, 1)
        for button in (cancel, self.create_button):
            button.setMinimumWidth(88)
            row.addWidget(button)
        return footer

    def _apply_remedy(self, index: int) -> None:
        self.model.set_value(*self.model.remedies[index])

    def _show(self) -> None:
        model, preview = self.model, self.model.preview
        with QSignalBlocker(self.families):
            self.families.setCurrentRow(list(FAMILIES).index(model.family.name))
        is_current = preview and not (model.problems or model.busy)
        self.title.setText(preview.chip.topology.description if preview and is_current else model.family.title)
        self._about.setText(model.family.summary)
        self.summary.setText("Drawing…" if model.busy else preview.summary if preview and is_current else "")
        self.note.setText(model.origin_note)
        self.problem.setText(_sentence(model.problems[0]) if model.problems else "")
        self._problem_bar.setVisible(bool(model.problems))
        self.create_button.setEnabled(not model.problems)
        for index, button in enumerate(self.remedies):
            button.setVisible(index < len(model.remedies))
            if index < len(model.remedies):
                button.setText(f"Use {remedy_text(*model.remedies[index])}")
        self._pages.setCurrentWidget(self.yaml if self.yaml_button.isChecked() else self.view)
        if self.yaml_button.isChecked():
            if self.yaml.toPlainText() != (text := model.preview_text):
                scrolled = self.yaml.verticalScrollBar().value()
                self.yaml.setPlainText(text)
                self.yaml.verticalScrollBar().setValue(scrolled)
        elif preview and not (self.view.plan and self.view.plan.chip is preview.chip):
            self.view.show_chip(preview.chip)


def _button(text: str) -> QPushButton:
    """Make a button that leaves Enter to Create."""
    button = QPushButton(text)
    button.setAutoDefault(False)
    return button


def _sentence(problem: Problem) -> str:
    label = SETTINGS[problem.key].label if problem.key in SETTINGS else problem.key
    text = f"{label}: {problem.cause}" if label else problem.cause
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."
