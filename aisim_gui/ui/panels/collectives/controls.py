"""The Collectives panel's row of controls, with a one-line summary of the result."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QToolButton, QWidget

from aisim_gui.spec.topology.collectives import ALGORITHMS, COLLECTIVE_TYPES, algorithms_for
from aisim_gui.ui.panels.collectives.wording import display_name
from aisim_gui.ui.widgets.basic import ElidedLabel, text_label
from aisim_gui.ui.widgets.fields import Choice, Size
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.collectives import CollectivesModel
from aisim_gui.viewmodel.workload.fields import COLLECTIVE_TITLES

_MAX_LOG_NAME_PX = 200


class Controls(QWidget):
    changed = Signal(str, object)  # a field of the query, and its new value

    def __init__(self) -> None:
        super().__init__()
        self.collective = Choice("The collective operation", 90, 170)
        self.ranks = Size("The number of accelerators that take part, starting with the chip's first", 2, 72)
        self.algorithm = Choice("The algorithm. With auto, aisim chooses one for each size.", 80, 180)
        self.verdict = ElidedLabel()
        self.open_log, self.close_log = QToolButton(), QToolButton()
        self.open_log.setText("Open log…")
        self.open_log.setToolTip("Compare with the output of an nccl-tests program. You can also drop the file here.")
        self.verdict.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        for collective in COLLECTIVE_TYPES:
            self.collective.offer(collective, COLLECTIVE_TITLES[collective])
        for algorithm in ("auto", *ALGORITHMS):
            self.algorithm.offer(algorithm, display_name(algorithm))
        self._lay_out()
        self.collective.activated.connect(lambda _: self.changed.emit("collective", self.collective.value))
        self.algorithm.activated.connect(lambda _: self.changed.emit("algorithm", self.algorithm.value))
        self.ranks.valueChanged.connect(lambda ranks: self.changed.emit("ranks", ranks))

    def show_query(self, model: CollectivesModel) -> None:
        query = model.query
        self.collective.show_value(query.collective)
        self.algorithm.show_value(query.algorithm)
        for row, algorithm in enumerate(ALGORITHMS, start=1):
            item = self.algorithm.model().item(row)  # type: ignore[attr-defined]  # a combo box's model is a standard one
            item.setEnabled(algorithm in algorithms_for(query.collective))
        with QSignalBlocker(self.ranks):
            self.ranks.setRange(min(query.ranks, 2), max(model.accelerator_count, model.log.ranks if model.log else 2))
            self.ranks.setValue(query.ranks)
        self.close_log.setVisible(model.log is not None)
        if model.log is not None:
            name = self.fontMetrics().elidedText(
                Path(model.log.file).name, Qt.TextElideMode.ElideMiddle, _MAX_LOG_NAME_PX
            )
            self.close_log.setText(name.replace("&", "&&") + "  ×")
            self.close_log.setToolTip(wrapped_tip("Close this log", model.log.file))

    def _lay_out(self) -> None:
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 10, 12, 0)
        row.setSpacing(5)
        row.addWidget(self.collective)
        for text, control in (("Ranks", self.ranks), ("Algorithm", self.algorithm)):
            row.addSpacing(6)
            row.addWidget(text_label(text, "muted"))
            row.addWidget(control)
        row.addSpacing(12)
        row.addWidget(self.verdict, 1)
        row.addWidget(self.close_log)
        row.addWidget(self.open_log)
