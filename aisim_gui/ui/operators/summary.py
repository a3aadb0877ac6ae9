"""The card to the left of the plots: the total, what it is the total of, and how it divides."""

from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QSpacerItem, QVBoxLayout, QWidget

from aisim_gui.study.operator_study import Answer, Sheet
from aisim_gui.ui.operators.columns import Columns
from aisim_gui.ui.operators.share_plot import SharePlot
from aisim_gui.ui.operators.wording import SOURCE_MEANINGS, format_ms, format_share, total_energy, wrapped_tip
from aisim_gui.ui.plots.header import Legend
from aisim_gui.ui.styling import ui_font
from aisim_gui.ui.theme import Theme
from aisim_gui.ui.widgets import ElidedLabel, text_label


class Summary(QWidget):
    def __init__(self, columns: Columns, theme: Theme) -> None:
        super().__init__()
        self.title, self.total, self.source = ElidedLabel(), text_label(), Legend()
        self.subject, self.setting, self.bounds, self.energy = (ElidedLabel("muted") for _ in range(4))
        self.share_plot, self.legend = SharePlot(columns, theme), Legend()
        self.title.setFont(ui_font(12, bold=True))
        self.total.setFont(ui_font(28, bold=True))
        for label in (self.subject, self.setting, self.bounds, self.energy):
            label.setFont(ui_font(11))
        headline = QHBoxLayout()
        headline.setSpacing(6)
        headline.addWidget(self.total)
        headline.addWidget(self.source)
        headline.addStretch()
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 5, 0, 2)
        column.setSpacing(1)
        column.addWidget(self.title)
        column.addLayout(headline)
        for group in ((self.subject, self.setting), (self.share_plot, self.legend), (self.bounds, self.energy)):
            for widget in group:
                column.addWidget(widget)
            column.addSpacerItem(_gap())
        column.addStretch()

    def show_sheet(self, answer: Answer, sheet: Sheet, theme: Theme, out_of_date: bool) -> None:
        source, shares = sheet.total.source, sheet.share_by_source
        self.title.setText(sheet.title)
        self.total.setText(format_ms(sheet.total.latency_ms))
        self.total.setEnabled(not out_of_date)
        self.source.set_entries([(source, theme.sources[source])])
        self.source.setToolTip(wrapped_tip(f"Source: {source}", SOURCE_MEANINGS[source].capitalize()))
        self.subject.setText(answer.subject)
        self.setting.setText(answer.setting)
        for label in (self.title, self.subject, self.setting):
            label.setToolTip(wrapped_tip(sheet.title, answer.subject, answer.setting))
        self.legend.set_entries(
            [(f"{name} {format_share(share)}", theme.sources[name]) for name, share in shares.items()]
        )
        self.legend.setToolTip(wrapped_tip("Share by source", *(f"{name}: {SOURCE_MEANINGS[name]}" for name in shares)))
        bounds = ", ".join(f"{bound} {format_share(share)}" for bound, share in sheet.share_by_bound().items())
        self.bounds.setText(f"Bound by {bounds}" if bounds else "")
        self.bounds.setToolTip(wrapped_tip("Share of the time, by what bounds each operator", bounds))
        self.energy.setText(f"Energy {total_energy(sheet)}")
        self.energy.setToolTip(wrapped_tip("Energy on one GPU", "Known only where a measured table gives the power."))


def _gap() -> QSpacerItem:
    """Grows a little in a tall panel."""
    return QSpacerItem(0, 14, QSizePolicy.Policy.Minimum, QSizePolicy.Policy.Maximum)
