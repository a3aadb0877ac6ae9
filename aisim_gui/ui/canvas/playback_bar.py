"""The bar under the chip, with the playback controls and the choice of colour mode."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from PySide6.QtCore import QElapsedTimer, QSize, Qt, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QComboBox, QFrame, QHBoxLayout, QSlider, QToolButton

from aisim_gui.analysis.timeline.playback import next_event_ns
from aisim_gui.spec.core.units import format_time
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.study.storage.views import Colouring, Views
from aisim_gui.ui.widgets.basic import text_label
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.styling import ICONS
from aisim_gui.viewmodel.colour_mode import ColourMode

_FRAME_MS = 33
# At 1× speed, playing the timeline's visible span takes this long.
_PLAY_SPAN_MS = 10_000
_SPEEDS = (0.1, 0.25, 0.5, 1, 2, 4)
_SLIDER_STEPS = 10_000
_COLOURINGS: dict[Colouring, str] = {
    "load": "Load",
    "latency": "Latency from here",
    "energy": "Energy",
    "difference": "Difference",
}


class PlaybackBar(QFrame):
    def __init__(self, runs: RunController, selection: Selection, colour_mode: ColourMode) -> None:
        super().__init__()
        self._runs, self._selection, self._colour_mode = runs, selection, colour_mode
        self._timer, self._clock = QTimer(self, interval=_FRAME_MS), QElapsedTimer()
        self.back, self.play_button = (
            _button("step_back", "Go to the previous event (,)"),
            _button("play", "Play or pause (Space)"),
        )
        self.on, self.stop_button = _button("step_on", "Go to the next event (.)"), _button("stop", "Stop playback")
        self.scrubber = QSlider(Qt.Orientation.Horizontal)
        self.scrubber.setMaximum(_SLIDER_STEPS)
        self.scrubber.setSingleStep(_SLIDER_STEPS // 500)
        self.scrubber.setPageStep(_SLIDER_STEPS // 20)
        self.time, self.speed, self.colouring = text_label(role="muted"), QComboBox(), QComboBox()
        self.time.setMinimumWidth(56)
        self.scrubber.setMinimumWidth(60)
        self.speed.addItems([f"{speed}×" for speed in _SPEEDS])
        self.speed.setCurrentIndex(_SPEEDS.index(1))
        self.colouring.addItems(list(_COLOURINGS.values()))
        for widget, name in (
            (self.scrubber, "Playback time"),
            (self.speed, "Playback speed"),
            (self.colouring, "Colour the chip by"),
        ):
            widget.setAccessibleName(name)
            widget.setToolTip(name)
            widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a clicked widget must not capture Space
        self.setProperty("role", "strip")
        row = QHBoxLayout(self)
        row.setContentsMargins(6, 2, 6, 2)
        row.setSpacing(4)
        for each in (
            self.back,
            self.play_button,
            self.on,
            self.stop_button,
            self.scrubber,
            self.time,
            self.speed,
            self.colouring,
        ):
            row.addWidget(each, each is self.scrubber)
        self._connect_signals()
        self._icons = QIcon(str(ICONS / "play.svg")), QIcon(str(ICONS / "pause.svg"))
        self._refresh()

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def commands(self) -> Iterator[Command]:
        def has_run() -> bool:
            return self._runs.result is not None

        def shows_latency() -> bool:
            return self._colour_mode.colouring == "latency"

        def shows_energy() -> bool:
            return self._colour_mode.colouring == "energy"

        yield Command("play", "Play or pause", "Space", self.toggle, has_run)
        yield Command("step-on", "Next event", ".", partial(self.step, True), has_run)
        yield Command("step-back", "Previous event", ",", partial(self.step, False), has_run)
        yield Command(
            "latency-from-here",
            "Latency from here",
            "L",
            lambda: self._colour_mode.choose("load" if shows_latency() else "latency"),
            lambda: self._runs.chip,
            shows_latency,
        )
        yield Command(
            "energy-map",
            "Energy map",
            "",
            lambda: self._colour_mode.choose("load" if shows_energy() else "energy"),
            has_run,
            shows_energy,
        )

    def save_view(self) -> dict[str, Any]:
        return {"colouring": self._colour_mode.colouring}

    def restore_view(self, views: Views) -> None:
        self._colour_mode.choose(views.colouring)

    def toggle(self) -> None:
        if self.playing:
            self._timer.stop()
        elif (result := self._runs.result) and result.makespan_ns:
            if (at_ns := self._selection.playhead_ns) is None or at_ns >= result.makespan_ns:
                self._selection.set_playhead((self._selection.window_ns or (0.0,))[0])
            self._clock.start()
            self._timer.start()
        self._refresh()

    def step(self, forward: bool) -> None:
        self._timer.stop()
        if result := self._runs.result:
            self._selection.set_playhead(next_event_ns(result, self._selection.playhead_ns or 0.0, forward))
        self._refresh()

    def stop(self) -> None:
        self._selection.set_playhead(None)

    def _connect_signals(self) -> None:
        self._timer.timeout.connect(self._advance)
        self.play_button.clicked.connect(self.toggle)
        self.stop_button.clicked.connect(self.stop)
        self.back.clicked.connect(lambda: self.step(forward=False))
        self.on.clicked.connect(lambda: self.step(forward=True))
        self.scrubber.actionTriggered.connect(self._scrub)
        self.colouring.activated.connect(lambda row: self._colour_mode.choose(list(_COLOURINGS)[row]))
        self._runs.result_changed.connect(self.stop)
        for event in (self._selection.playhead_changed, self._runs.result_changed, self._colour_mode.changed):
            event.connect(self._refresh)

    def _scrub(self) -> None:
        if result := self._runs.result:
            self._selection.set_playhead(self.scrubber.sliderPosition() / _SLIDER_STEPS * result.makespan_ns)

    def _advance(self) -> None:
        if (result := self._runs.result) and (at_ns := self._selection.playhead_ns) is not None:
            begin_ns, end_ns = self._selection.window_ns or (0.0, result.makespan_ns)
            at_ns += (end_ns - begin_ns) * _SPEEDS[self.speed.currentIndex()] * self._clock.restart() / _PLAY_SPAN_MS
            if at_ns >= result.makespan_ns:
                self._timer.stop()
            self._selection.set_playhead(min(at_ns, result.makespan_ns))

    def _refresh(self) -> None:
        at_ns, makespan_ns = (
            self._selection.playhead_ns,
            self._runs.result.makespan_ns if self._runs.result else 0,
        )
        if at_ns is None:
            self._timer.stop()
        self.play_button.setIcon(self._icons[self.playing])
        self.time.setText(format_time(at_ns or 0, 4))
        self.scrubber.setValue(round(min((at_ns or 0) / (makespan_ns or 1), 1) * _SLIDER_STEPS))
        shows_buffers = at_ns is not None and self._runs.result and self._runs.result.trace.routers
        self.colouring.setItemText(0, "Buffers" if shows_buffers else _COLOURINGS["load"])
        self.colouring.setCurrentIndex(list(_COLOURINGS).index(self._colour_mode.colouring))
        self.stop_button.setEnabled(at_ns is not None)
        for widget in (self.back, self.play_button, self.on, self.scrubber):
            widget.setEnabled(makespan_ns > 0)


def _button(icon: str, name: str) -> QToolButton:
    button = QToolButton()
    button.setIcon(QIcon(str(ICONS / f"{icon}.svg")))
    button.setIconSize(QSize(14, 14))
    button.setToolTip(name)
    button.setAccessibleName(name)
    return button
