"""The line under the controls: a mistake, or more quietly a warning."""

from PySide6.QtWidgets import QFrame, QHBoxLayout

from aisim_gui.ui.widgets.basic import ElidedLabel, format_problem, text_label
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, blended
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.operators import OperatorsModel

_MOST_IN_TIP = 12


class Notice(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.lead, self.message, self.more = text_label(), ElidedLabel(), text_label(role="muted")
        self.lead.setFont(ui_font(12, bold=True))
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 3, 12, 3)
        row.setSpacing(8)
        row.addWidget(self.lead)
        row.addWidget(self.message, 1)
        row.addWidget(self.more)
        self.hide()

    def show_state(self, model: OperatorsModel, theme: Theme) -> None:
        if model.problems:
            lead, whole = "Out of date" if model.answer else "Not priced", list(map(str, model.problems))
            first = format_problem(model.problems[0])
            ink, behind, words = theme.error, blended(theme.error, theme.panel, 0.12).name(), theme.text
        else:
            lead, whole = "Warning", list(model.answer.warnings if model.answer else ())
            first = whole[0] if whole else ""
            ink, behind, words = theme.muted, theme.panel, theme.muted
        self.setVisible(bool(whole))
        self.lead.setText(lead)
        self.message.setText(first)
        self.more.setText(f"and {len(whole) - 1} more" if len(whole) > 1 else "")
        self.setToolTip(wrapped_tip(lead, *whole[:_MOST_IN_TIP]))
        self.setStyleSheet(f"Notice {{ background: {behind}; }}")
        self.lead.setStyleSheet(f"QLabel {{ color: {ink}; }}")
        self.message.setStyleSheet(f"QLabel {{ color: {words}; }}")
