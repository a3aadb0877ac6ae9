"""The line at the top of a panel that shows an error or a warning."""

from collections.abc import Sequence

from PySide6.QtWidgets import QFrame, QHBoxLayout

from aisim_gui.spec.core.errors import Problem
from aisim_gui.ui.widgets.basic import ElidedLabel, format_problem, text_label
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, blended
from aisim_gui.ui.widgets.tooltips import wrapped_tip

_MAX_LINES_IN_TIP = 12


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

    def show_state(self, problems: Sequence[Problem], warnings: Sequence[str], has_answer: bool, theme: Theme) -> None:
        if problems:
            lead, messages = "Out of date" if has_answer else "Not priced", list(map(str, problems))
            first = format_problem(problems[0])
            lead_colour, background, text_colour = (
                theme.error,
                blended(theme.error, theme.panel, 0.12).name(),
                theme.text,
            )
        else:
            lead, messages = "Warning", list(warnings)
            first = messages[0] if messages else ""
            lead_colour, background, text_colour = theme.muted, theme.panel, theme.muted
        self.setVisible(bool(messages))
        self.lead.setText(lead)
        self.message.setText(first)
        self.more.setText(f"and {len(messages) - 1} more" if len(messages) > 1 else "")
        self.setToolTip(wrapped_tip(lead, *messages[:_MAX_LINES_IN_TIP]))
        self.setStyleSheet(f"Notice {{ background: {background}; }}")
        self.lead.setStyleSheet(f"QLabel {{ color: {lead_colour}; }}")
        self.message.setStyleSheet(f"QLabel {{ color: {text_colour}; }}")
