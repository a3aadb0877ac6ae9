"""The status bar, which shows a job's progress or the run's summary, and the banner that shows problems."""

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QHBoxLayout, QProgressBar, QPushButton, QStatusBar, QWidget

from aisim_gui.compiling import why_plain
from aisim_gui.experiments.run import Run
from aisim_gui.spec.core.units import counted
from aisim_gui.study.document.document import Document
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.ui.widgets.basic import ElidedLabel, format_problem, text_button, text_label, tooltip
from aisim_gui.ui.widgets.glossary import term_tip

_MAX_PROBLEMS_SHOWN = 3
_PROGRESS_STEPS = 1000
# Progress first appears after this interval, so that a quick run does not make the bar flicker.
_PROGRESS_EVERY_MS = 150


class StatusBar(QStatusBar):
    def __init__(self, jobs: Jobs, runs: RunController) -> None:
        super().__init__()
        self._jobs, self._runs = jobs, runs
        self._has_verdict_card = False
        self.headline = ElidedLabel()
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(180)
        self.cancel_button = text_button("Cancel", self._jobs.cancel)
        self.cancel_button.setStyleSheet("padding: 0 6px")
        self.not_compiled = text_label("Not compiled: same results, but slower", "muted")
        self.not_compiled.setToolTip(tooltip("The compiled modules are not in use", why_plain() or ""))
        self.hint = text_label("Press F11 to leave presentation mode", "muted")
        self.setSizeGripEnabled(False)
        self.setContentsMargins(8, 0, 8, 0)
        self.setMinimumHeight(27)
        self.addWidget(self.headline, 1)
        self.addPermanentWidget(self.progress)
        self.addPermanentWidget(self.cancel_button)
        self.addPermanentWidget(self.not_compiled)
        self.addPermanentWidget(self.hint)
        self.hint.hide()
        self.not_compiled.setVisible(why_plain() is not None)
        self._timer = QTimer(self, interval=_PROGRESS_EVERY_MS)
        self._timer.timeout.connect(self._show_progress)
        self._jobs.changed.connect(self._refresh)
        self._refresh()

    def set_verdict_shown(self, is_shown: bool) -> None:
        """While the verdict card is on screen, the bar does not repeat it."""
        self._has_verdict_card = is_shown
        self._refresh()

    def _refresh(self) -> None:
        if self._jobs.running:
            if not self._timer.isActive():
                self._timer.start()
            return
        self._timer.stop()
        self.progress.hide()
        self.cancel_button.hide()
        run = self._runs.current
        self.headline.setToolTip(term_tip("Makespan, bound and slowdown") if run and not self._has_verdict_card else "")
        if self._has_verdict_card:
            self.headline.setText(_size_of(run) if run else "")
        elif run:
            self.headline.setText(run.headline)
        elif self._runs.chip:
            why = (
                "Fix the problem to run this workload."
                if self._jobs.problems
                else "This workload has not run to its end."
            )
            earlier = " The panels show the previous run." if self._runs.result else ""
            self.headline.setText(f"{why}{earlier}")
        else:
            self.headline.setText("Open a topology, or pick one from the library.")

    def _show_progress(self) -> None:
        if (job := self._jobs.current) is None:
            return
        self.headline.setText(f"{job.doing}… {job.fraction:.0%}" if job.fraction else f"{job.doing}…")
        self.progress.setMaximum(_PROGRESS_STEPS if job.fraction else 0)  # a maximum of 0 shows a busy indicator
        self.progress.setValue(round(job.fraction * _PROGRESS_STEPS))
        self.progress.show()
        self.cancel_button.show()


def _size_of(run: Run) -> str:
    topology, transfers = run.chip.topology, int(np.count_nonzero(~run.result.trace.legs.computes))
    parts = f"{counted(len(topology.nodes), 'node')} and {counted(len(topology.links), 'link')}"
    return f"Simulated {counted(transfers, 'transfer')} on {parts}"


class ProblemBanner(QFrame):
    """A banner that lists the current problems.

    It omits the problems that `text_pane` marks. Otherwise each typing mistake would show the banner and move the text.
    """

    def __init__(
        self, parent: QWidget, jobs: Jobs, document: Document, runs: RunController, text_pane: QWidget
    ) -> None:
        super().__init__(parent)
        self._jobs, self._document, self._runs, self._text_pane = jobs, document, runs, text_pane
        self.setProperty("role", "problem")
        self.message = text_label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message.setMinimumWidth(100)
        self.use_flows = QPushButton("Use flows")
        self.use_flows.setProperty("role", "primary")
        self.use_flows.clicked.connect(lambda: document.set_engine("flows"))
        dismiss = text_button("Dismiss", lambda: self._jobs.report(()))
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 6, 6, 6)
        row.addWidget(self.message, 1)
        for button in (self.use_flows, dismiss):
            row.addWidget(button, 0, Qt.AlignmentFlag.AlignTop)
        self._jobs.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        design = self._document.design
        marked = str(design.path) if design and self._text_pane.isVisible() else None
        problems = [each for each in self._jobs.problems if not (each.line and each.file == marked)]
        shown = [format_problem(problem) for problem in problems[:_MAX_PROBLEMS_SHOWN]]
        if more := problems[_MAX_PROBLEMS_SHOWN:]:
            shown.append(f"and {len(more)} more; point here to see them")
        self.message.setText("\n".join(shown))
        self.message.setToolTip(tooltip("Problems", *map(str, problems[:30])))
        is_remedy = self._runs.deadlock or any("use the flow engine" in each.cause for each in problems)
        self.use_flows.setVisible(bool(is_remedy) and self._document.engine == "packets")
        self.setVisible(bool(problems))
