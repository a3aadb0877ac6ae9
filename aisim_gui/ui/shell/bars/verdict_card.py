"""The verdict card: a run's time, its bound, its slowdown and the best next change. Each part leads to its evidence."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QHideEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QHBoxLayout, QPushButton, QSizePolicy, QWidget

from aisim_gui.analysis.explanations.bound import BoundKind
from aisim_gui.analysis.explanations.difference import format_change
from aisim_gui.analysis.explanations.replay_summary import findings
from aisim_gui.analysis.explanations.verdict import Verdict
from aisim_gui.experiments.advice.best_change import best_change, best_change_text
from aisim_gui.experiments.run import Run
from aisim_gui.spec.core.units import format_time
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.ui.canvas.highlight import with_ends
from aisim_gui.ui.panels.result_text import HOW_TO_RUN
from aisim_gui.ui.widgets.basic import format_problem
from aisim_gui.ui.widgets.glossary import term_tip
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme, blended, translucent
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.advice import Adviser

# Advice starts by itself only after this long without a change, so that it never delays a series of edits.
_PAUSE_MS = 700
_PROGRESS_EVERY_MS = 200
_HEIGHT_PX, _PADDING_PX, _GAP_PX = 52, 14, 7
_NUMBER_PX, _DETAIL_PX = 20, 11
_WORDS_PX = 15, 14, 13, 12  # the largest that fits is used
_WIDTH_STEP_PX = 16  # widths change in steps, so that the parts stay still while a slider moves
_MAX_BOUND_SHARE, _MAX_BOUND_SHARE_BESIDE_NOTICE = 0.29, 0.24
_NOTICE_PX = 108
_WRAPPED = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap


class _Part(QAbstractButton):
    """A large number and some words, over a line of detail. All of it is plain text.

    Words that are too long for one line take both lines, beside the number and the start of the detail.
    """

    def __init__(self, theme: Theme, act: Callable[[], object], is_first: bool = False) -> None:
        super().__init__()
        self.theme, self._is_first = theme, is_first
        self.number = self.words = self.detail = self._ink = ""
        self.is_faded = False
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Expanding)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(lambda: act())

    def show_text(self, number: str, words: str, detail: str, tip: str, ink: str = "") -> None:
        """`ink` colours the number, or the words if there is no number."""
        self.number, self.words, self.detail, self._ink = number, words, detail, ink
        self.setAccessibleName(f"{number} {words}, {detail}".strip())
        self.setToolTip(tip)
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        first_px = self._number_px() + self._width_px(self._font(_WORDS_PX[0]), self.words)
        width_px = max(first_px, self._width_px(self._font(_DETAIL_PX, False), self.detail)) + 2 * _PADDING_PX
        return QSize((width_px // _WIDTH_STEP_PX + 1) * _WIDTH_STEP_PX, _HEIGHT_PX)

    def minimumSizeHint(self) -> QSize:
        return QSize(max(self._number_px(), 40) + 2 * _PADDING_PX, 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, room_px = self.theme, self.width() - 2 * _PADDING_PX
        with QPainter(self) as painter:
            if self.isEnabled() and (self.underMouse() or self.hasFocus()):
                painter.fillRect(self.rect(), translucent(theme.accent, 0.2 if self.hasFocus() else 0.09))
            if not self._is_first:
                painter.fillRect(QRectF(0, 9, 1, self.height() - 18), QColor(theme.border))
            painter.setOpacity(0.45 if self.is_faded else 1)

            def write(left_px: int, baseline: float, text: str, font: QFont, colour: str) -> None:
                painter.setFont(font)
                painter.setPen(QColor(colour))
                text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room_px - left_px + 2)
                painter.drawText(QPointF(_PADDING_PX + left_px, round(self.height() * baseline)), text)

            left_px, fonts = self._number_px(), [self._font(size_px) for size_px in _WORDS_PX]
            font = next((each for each in fonts if self._width_px(each, self.words) <= room_px - left_px), None)
            small, detail = self._font(_DETAIL_PX, False), self.detail
            write(0, 0.49, self.number, self._font(_NUMBER_PX), self._ink or theme.text)
            if font is None and self.number:
                detail = detail.partition(",")[0]
                left_px = max(left_px, self._width_px(small, detail) + 2 * _GAP_PX)
                self._write_two_lines(painter, QRectF(_PADDING_PX + left_px, 0, room_px - left_px + 6, self.height()))
            else:
                write(
                    left_px, 0.49, self.words, font or fonts[-1], theme.text if self.number else self._ink or theme.text
                )
            write(0, 0.82, detail, small, theme.muted)

    def _write_two_lines(self, painter: QPainter, area: QRectF) -> None:
        painter.setFont(self._font(_WORDS_PX[-1]))
        painter.setPen(QColor(self.theme.text))
        words, text = self.words.split(" "), self.words
        while (
            len(words) > 1
            and painter.boundingRect(area, _WRAPPED, text).height() > 2.5 * painter.fontMetrics().height()
        ):
            words.pop()
            text = " ".join(words) + "…"
        painter.drawText(area, _WRAPPED, text)

    def _font(self, size_px: int, bold: bool = True) -> QFont:
        return ui_font(self.theme.type_px(size_px), bold)

    def _number_px(self) -> int:
        return self._width_px(self._font(_NUMBER_PX), self.number) + _GAP_PX if self.number else 0

    @staticmethod
    def _width_px(font: QFont, text: str) -> int:
        return QFontMetrics(font).horizontalAdvance(text)


class VerdictCard(QWidget):
    """The strip above the chip. While it is visible, it asks for advice on a quick run once the user pauses."""

    shown = Signal(bool)
    places_chosen = Signal(list)  # the places of the bound or of a dependency cycle, for the chip to show
    packets_asked_for = Signal()

    def __init__(
        self,
        jobs: Jobs,
        runs: RunController,
        adviser: Adviser,
        selection: Selection,
        show_panel: Callable[[str], object],
        theme: Theme,
    ) -> None:
        super().__init__()
        self._jobs, self._runs, self._adviser, self._selection = jobs, runs, adviser, selection
        self._show_panel = show_panel
        self.message, self.time = _Part(theme, lambda: None, True), _Part(theme, self._show_critical_path, True)
        self.bound, self.slowdown = (
            _Part(theme, self._show_bound),
            _Part(theme, lambda: self._show_critical_path("formula")),
        )
        self.change = _Part(theme, lambda: show_panel("advice"))
        self.routers = _Part(theme, self._follow_router_notice)
        self.button = QPushButton()
        self._parts = self.message, self.time, self.bound, self.slowdown, self.routers, self.change
        self.message.setEnabled(False)
        self.setAccessibleName("Verdict")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 10, 1)
        row.setSpacing(0)
        for part in self._parts:
            row.addWidget(part)
        row.addWidget(self.button)
        for part in (self.message, self.change):
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
            row.setStretchFactor(part, 1)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(adviser.volunteer)
        self._progress = QTimer(self, interval=_PROGRESS_EVERY_MS)
        self._progress.timeout.connect(self._draw)
        self.button.clicked.connect(self._press)
        jobs.changed.connect(self._follow_jobs)
        runs.result_changed.connect(self._follow_jobs)
        adviser.changed.connect(self._draw)
        self.set_theme(theme)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        for part in self._parts:
            part.theme = theme
        self.routers.setFixedWidth(theme.type_px(_NOTICE_PX))
        self.setFixedHeight(theme.type_px(_HEIGHT_PX))
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        self._draw()
        self._pause.start()
        self.shown.emit(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self._pause.stop()
        self._progress.stop()
        self._adviser.withdraw()
        self.shown.emit(False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._limit_bound()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), blended(self._theme.accent, self._theme.panel, 0.04))
            painter.fillRect(0, self.height() - 1, self.width(), 1, QColor(self._theme.border))

    def _limit_bound(self) -> None:
        share = _MAX_BOUND_SHARE if self.routers.isHidden() else _MAX_BOUND_SHARE_BESIDE_NOTICE
        self.bound.setMaximumWidth(round(self.width() * share))

    def _follow_jobs(self) -> None:
        if not self.isVisible():
            return
        self._pause.start()
        if self._jobs.running and self._runs.latest:
            # Most reruns end before the first tick, and the card then goes straight to the new verdict.
            self.button.setEnabled(False)
            if not self._progress.isActive():
                self._progress.start()
        else:
            self._draw()

    def _draw(self) -> None:
        if not self.isVisible():
            return
        job = self._jobs.current
        run = self._runs.latest if job else self._runs.current
        verdict = run.verdict if run and run.result.makespan_ns else None
        notice = self._router_notice(run) if run and verdict else None
        (self._progress.start if job or self._adviser.slot.job else self._progress.stop)()
        for part in self._parts:
            part.setVisible(bool(notice) if part is self.routers else (part is self.message) == (verdict is None))
            part.is_faded = job is not None and part not in (self.message, self.change)
        self._limit_bound()
        if notice:
            self.routers.show_text("", *notice)
        action = ""
        if verdict is None:
            words, detail, ink = self._why_no_verdict()
            self.message.show_text("", words, detail, wrapped_tip(words, detail), ink)
        else:
            self._draw_verdict(verdict)
            action = self._draw_change(verdict)
        self._offer(action)

    def _why_no_verdict(self) -> tuple[str, str, str]:
        runs, problems = self._runs, self._jobs.problems
        if job := self._jobs.current:
            return _progress_text(job.doing, job.fraction), "The verdict appears here when the run ends.", ""
        if run := runs.current:
            is_empty = not len(run.result.trace.transactions)
            return "This workload is empty" if is_empty else "This run takes no time", HOW_TO_RUN, ""
        earlier = " The panels show the previous run." if runs.result else ""
        if runs.chip is None:
            return "No chip is open", "Open a topology, or pick one from the library.", ""
        if problems and runs.deadlock:
            return (
                f"The packets deadlock on the lit links.{earlier}",
                f"To mend it, {problems[0].cause.rpartition('; ')[2]}.",
                self._theme.error,
            )
        if problems:
            return f"Fix the problem to run this workload.{earlier}", format_problem(problems[0]), self._theme.error
        return "This workload has not run to its end", f"Press Run.{earlier}", ""

    def _draw_verdict(self, verdict: Verdict) -> None:
        spills = [f"{verdict.spills}."] * bool(verdict.spills)
        tip = term_tip("Makespan", *spills, "Click to see the transactions that set it.")
        detail = verdict.time_detail + ", with spills" * bool(spills)
        self.time.show_text(format_time(verdict.makespan_ns), "makespan", detail, tip)
        if bound := verdict.bound:
            evidence = "it on the chip" if bound.places else "the critical path"
            tip = term_tip(f"Bound by {bound.short}", f"{bound}.", f"Click to see {evidence}.")
            self.bound.show_text("", f"Bound by {bound.short}", bound.detail, tip)
        tip = term_tip("Slowdown against the formula", "Click to see where the critical path lost its time.")
        self.slowdown.show_text(verdict.slowdown_text, "slowdown", verdict.slowdown_detail, tip)
        if verdict.recorded_ns and (result := self._runs.result) and (replay := result.replay):
            late = f"straggler: rank {replay.straggler.rank}" if replay.straggler else replay.profile.ranks_text
            tip = wrapped_tip("Against the trace", *findings(replay), "Click to see each step.")
            self.slowdown.show_text(verdict.against_recorded, "of recorded", late, tip)

    def _router_notice(self, run: Run) -> tuple[str, str, str, str] | None:
        """Return the words, detail, tip and ink that offer a packet run, or that warn of a possible deadlock."""
        if (routers := run.result.trace.routers) and routers.warning:
            tip = wrapped_tip("This run ended, but another may not", routers.warning, "Click to light the cycle.")
            return "Can deadlock", "show the cycle", tip, self._theme.error
        if hint := run.verdict.packet_hint:
            tip = wrapped_tip("Check with packets", f"{hint}.", "Click to run with packets, and compare the two runs.")
            return "Try packets", "with buffers", tip, self._theme.accent
        return None

    def _follow_router_notice(self) -> None:
        if (result := self._runs.result) and (routers := result.trace.routers):
            self._selection.select()
            self.places_chosen.emit(with_ends(result.fabric, routers.dependency_cycle))
        elif self._runs.current:
            self.packets_asked_for.emit()
            self._show_panel("compare")

    def _draw_change(self, verdict: Verdict) -> str:
        """Show the advice, or its progress. Return the title of the button that goes with it."""
        adviser, number, ink, action, more = self._adviser, "", self._theme.muted, "", "Click to see the advice."
        if job := self._jobs.current:
            words, detail = _progress_text(job.doing, job.fraction), "the previous run is on show"
        elif (advice := adviser.advice) is not None:
            (words, detail), ink = best_change_text(advice), ""
            if best := best_change(advice):
                number, ink, action = format_change(1, 1 - best.gain), self._theme.change_ramp[0], "Apply"
                detail = (
                    f"best next change, tested: {format_time(verdict.makespan_ns)} → {format_time(best.makespan_ns)}"
                )
                more = f"{best.verdict} Click to see every change that helped."
        elif adviser.slot.job or adviser.would_volunteer:
            job = adviser.slot.job
            words = _progress_text("Looking for the best next change", job.fraction if job else 0)
            detail, action = "each is tested by rerunning the workload", "" if adviser.would_volunteer else "Cancel"
        else:
            words, detail, action = "What should change next?", "testing reruns the workload up to 14 times", "Find out"
        self.change.show_text(number, words, detail, term_tip("Best next change", words, detail, more), ink)
        return action

    def _offer(self, action: str) -> None:
        self.button.setEnabled(True)
        self.button.setVisible(bool(action))
        if action and action != self.button.text():
            self.button.setText(action)
            self.button.setToolTip("Make this change. Ctrl+Z undoes it." if action == "Apply" else "")
            self.button.setProperty("role", "primary" if action == "Apply" else "")
            self.button.style().unpolish(self.button)
            self.button.style().polish(self.button)

    def _press(self) -> None:
        adviser = self._adviser
        (adviser.apply if adviser.advice else adviser.stop if adviser.slot.job else adviser.ask)()

    def _show_critical_path(self, panel: str = "timeline") -> None:
        if result := self._runs.result:
            self._show_panel(panel)
            self._selection.set_window(None)
            self._selection.select(several=("Critical path", result.critical_ids))

    def _show_bound(self) -> None:
        if (run := self._runs.latest) and (bound := run.verdict.bound) and bound.places:
            chain, kernels = run.result.critical_chain, run.result.trace.kernels
            is_tiled = bool(chain) and all(row in kernels for row in chain)
            self._show_panel("roofline" if is_tiled else "timeline" if bound.kind == BoundKind.COMPUTE else "hot-spots")
            self._selection.select(place=bound.places[0] if len(bound.places) == 1 else None)
            self.places_chosen.emit(list(bound.places))
        else:
            self._show_critical_path()


def _progress_text(doing: str, fraction: float) -> str:
    return f"{doing}… {fraction:.0%}" if fraction else f"{doing}…"
