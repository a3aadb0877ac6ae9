"""The strip that gives the answer: the step's time, its tokens/s, its memory, and the shares of its sources."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from aisim_gui.experiments.operator_pricing import Answer, Sheet
from aisim_gui.operators.matrix.wording import RATE_LABELS, format_count, format_known_band
from aisim_gui.spec.core.units import format_bytes
from aisim_gui.ui.charts.header import Legend
from aisim_gui.ui.panels.operators.wording import (
    ENERGY_HELP,
    SOURCE_MEANINGS,
    band_facts,
    format_share,
    format_shares,
    memory_facts,
    rate_facts,
    total_energy,
)
from aisim_gui.ui.widgets.basic import ElidedLabel, text_label
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.operators import format_ms


class Tile(QWidget):
    """A large number over its caption."""

    def __init__(self) -> None:
        super().__init__()
        self.number, self.caption = text_label(), text_label(role="muted")
        column = QVBoxLayout(self)
        column.setContentsMargins(12, 7, 12, 7)
        column.setSpacing(0)
        column.addWidget(self.number)
        column.addWidget(self.caption)

    def show_value(self, number: str, caption: str, tip: str) -> None:
        self.number.setText(number)
        self.caption.setText(caption)
        self.setToolTip(tip)
        self.show()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(self.palette().alternateBase())
            painter.drawRoundedRect(self.rect(), 7, 7)


class _ShareBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.shares: list[tuple[float, str]] = []
        self.setFixedHeight(10)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            left = 0.0
            for share, colour in self.shares:
                painter.fillRect(QRectF(left, 0, max(share * self.width() - 1, 1), self.height()), QColor(colour))
                left += share * self.width()


class Summary(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.setting, self.bounds = ElidedLabel(), ElidedLabel("muted"), ElidedLabel("muted")
        self.time, self.memory, self.cache, self.energy = Tile(), Tile(), Tile(), Tile()
        self.rates = {field: Tile() for field in RATE_LABELS}
        self.share_bar, self.legend = _ShareBar(), Legend()
        self._tiles = self.time, *self.rates.values(), self.memory, self.cache, self.energy
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._lay_out()

    def set_scale(self, scale: float) -> None:
        self.title.setFont(ui_font(round(14 * scale), bold=True))
        for tile in self._tiles:
            tile.number.setFont(ui_font(round(19 * scale), bold=True))

    def show_sheet(self, answer: Answer, sheet: Sheet, theme: Theme, out_of_date: bool) -> None:
        total, shares = sheet.total, sheet.share_by_source
        self.title.setText(f"{answer.subject}: {sheet.title[0].lower()}{sheet.title[1:]}")
        self.setting.setText(answer.setting)
        origin = wrapped_tip(
            f"{format_ms(total.latency_ms, 4)}, the sum of the operators' times",
            f"Source: {total.source} ({SOURCE_MEANINGS[total.source]})",
            f"Basis: {format_shares(sheet.share_by_basis.items()) or total.basis}",
            *band_facts(sheet.known_band, total.latency_ms),
        )
        for tile in self._tiles:
            tile.hide()
            tile.setEnabled(not out_of_date)
        self.time.show_value(format_ms(total.latency_ms), format_known_band(sheet.known_band), origin)
        for field, label in RATE_LABELS.items():
            if sheet.throughput and (rate := getattr(sheet.throughput, field)):
                tip = wrapped_tip(label, rate_facts(field, sheet.throughput, total.latency_ms))
                self.rates[field].show_value(format_count(rate), label, tip)
        if memory := answer.memory:
            capacity = format_bytes(memory.capacity_bytes or 0)
            caption = {None: "memory per GPU", True: f"fits in {capacity}", False: f"does not fit in {capacity}"}
            if memory.fits and not memory.holds_batch:
                caption[True] = "fits with a queue"
            tip = wrapped_tip("Memory per GPU", *memory_facts(memory))
            self.memory.show_value(format_bytes(memory.total_bytes), caption[memory.fits], tip)
            if memory.fits and (requests := memory.kv_capacity_requests):
                self.cache.show_value(f"{requests:,}", "requests fit" if requests > 1 else "request fits", tip)
            self.memory.caption.setStyleSheet(f"QLabel {{ color: {theme.error}; }}" * (memory.fits is False))
        if total.energy_wms:
            self.energy.show_value(total_energy(sheet), "energy per GPU", wrapped_tip("Energy", ENERGY_HELP))
        self.share_bar.shares = [(share, theme.sources[name]) for name, share in shares.items()]
        self.share_bar.update()
        self.legend.set_entries(
            [(f"{name} {format_share(each)}", theme.sources[name]) for name, each in shares.items()]
        )
        meanings = (f"{name}, {format_share(share)}: {SOURCE_MEANINGS[name]}" for name, share in shares.items())
        self.share_bar.setToolTip(wrapped_tip("Share of the time, by source", *meanings))
        bounds = format_shares(sheet.share_by_bound().items())
        self.bounds.setText(f"Bound by {bounds}" if bounds else "")
        self.bounds.setToolTip(wrapped_tip("Share of the time, by what bounds each operator", self.bounds.text()))

    def _lay_out(self) -> None:
        heading = QHBoxLayout()
        heading.setSpacing(10)
        heading.addWidget(self.title)
        heading.addWidget(self.setting, 1)
        sources = QVBoxLayout()
        sources.setSpacing(3)
        sources.setContentsMargins(8, 4, 0, 2)
        for widget in (self.share_bar, self.legend, self.bounds):
            sources.addWidget(widget)
        self.bounds.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        tiles = QHBoxLayout()
        tiles.setSpacing(8)
        for tile in self._tiles:
            tiles.addWidget(tile)
        tiles.addLayout(sources, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 8, 4, 8)
        column.setSpacing(7)
        column.addLayout(heading)
        column.addLayout(tiles)
