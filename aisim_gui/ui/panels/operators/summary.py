"""The card to the left of the plots: the total time, the model and system, and the shares by source and bound."""

from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QSpacerItem, QVBoxLayout, QWidget

from aisim_gui.experiments.operator_pricing import Answer, Sheet
from aisim_gui.ui.charts.header import Legend
from aisim_gui.ui.panels.operators.breakdown.columns import Columns
from aisim_gui.ui.panels.operators.breakdown.share_plot import SharePlot
from aisim_gui.ui.panels.operators.wording import (
    ENERGY_HELP,
    SOURCE_MEANINGS,
    format_share,
    format_shares,
    likely_range,
    total_energy,
)
from aisim_gui.ui.widgets.basic import ElidedLabel, text_label
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.operators import format_ms

_MAX_GAP_PX = 16
_ENTRIES_PER_LINE = 2


class Summary(QWidget):
    def __init__(self, columns: Columns, theme: Theme) -> None:
        super().__init__()
        self.title, self.total, self.source = ElidedLabel(), text_label(), Legend()
        self.subject, self.setting, self.bounds, self.energy = (ElidedLabel("muted") for _ in range(4))
        self.band = ElidedLabel()
        self.share_plot, self.legend, self.more_legend = SharePlot(columns, theme), Legend(), Legend()
        headline = QHBoxLayout()
        headline.setSpacing(6)
        headline.addWidget(self.total)
        headline.addWidget(self.source)
        headline.addStretch()
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 5, 0, 5)
        column.setSpacing(1)
        column.addWidget(self.title)
        column.addLayout(headline)
        column.addWidget(self.band)
        column.addWidget(self.subject)
        column.addWidget(self.setting)
        for group in ((self.share_plot, self.legend, self.more_legend), (self.bounds, self.energy)):
            column.addSpacerItem(QSpacerItem(0, _MAX_GAP_PX, vData=QSizePolicy.Policy.Maximum))
            for widget in group:
                column.addWidget(widget)
        column.addStretch()
        self.set_large(False)

    def set_large(self, is_large: bool, scale: float = 1.0) -> None:
        """Choose between normal and large type. `scale` enlarges both in presentation mode."""
        self.title.setFont(ui_font(round((14 if is_large else 12) * scale), bold=True))
        self.total.setFont(ui_font(round((44 if is_large else 28) * scale), bold=True))
        self.share_plot.setFixedHeight(26 if is_large else 14)
        self.legend.setFixedHeight(26 if is_large else 20)
        self.more_legend.setFixedHeight(20 if is_large else 15)
        legends = self.source, self.legend, self.more_legend
        for widget in (*legends, self.band, self.subject, self.setting, self.bounds, self.energy):
            widget.setFont(ui_font(round((13 if is_large else 11) * scale)))

    def show_sheet(self, answer: Answer, sheet: Sheet, theme: Theme, out_of_date: bool) -> None:
        source, shares = sheet.total.source, sheet.share_by_source
        self.title.setText(sheet.title)
        self.total.setText(format_ms(sheet.total.latency_ms))
        self.total.setEnabled(not out_of_date)
        self.source.set_entries([(source, theme.sources[source])])
        self.band.setText(band := likely_range(sheet.total))
        self.band.setVisible(bool(band))
        self.band.setEnabled(not out_of_date)
        self.subject.setText(answer.subject)
        self.setting.setText(answer.setting)
        entries = [(f"{name} {format_share(share)}", theme.sources[name]) for name, share in shares.items()]
        self.legend.set_entries(entries[:_ENTRIES_PER_LINE])
        self.more_legend.set_entries(entries[_ENTRIES_PER_LINE:])
        self.more_legend.setVisible(len(entries) > _ENTRIES_PER_LINE)
        bounds = format_shares(sheet.share_by_bound().items())
        self.bounds.setText(f"Bound by {bounds}" if bounds else "")
        self.energy.setText(f"Energy {total_energy(sheet)}")
        self._set_tooltips(answer, sheet)

    def _set_tooltips(self, answer: Answer, sheet: Sheet) -> None:
        for label in (self.title, self.subject, self.setting):
            label.setToolTip(wrapped_tip(sheet.title, answer.subject, answer.setting))
        origin = wrapped_tip(
            f"{format_ms(sheet.total.latency_ms, 4)}, the sum of the operators' times",
            f"Source: {sheet.total.source} ({SOURCE_MEANINGS[sheet.total.source]})",
            f"Basis: {format_shares(sheet.share_by_basis.items()) or sheet.total.basis}",
        )
        self.total.setToolTip(origin)
        self.source.setToolTip(origin)
        self.band.setToolTip(
            wrapped_tip("The likely range of a measurement", "This is the sum of the operators' ranges.")
        )
        meanings = (f"{name}: {SOURCE_MEANINGS[name]}" for name in sheet.share_by_source)
        self.legend.setToolTip(wrapped_tip("Share of the time, by source", *meanings))
        self.more_legend.setToolTip(self.legend.toolTip())
        self.bounds.setToolTip(wrapped_tip("Share of the time, by what bounds each operator", self.bounds.text()))
        self.energy.setToolTip(wrapped_tip("Energy on one GPU", ENERGY_HELP))
