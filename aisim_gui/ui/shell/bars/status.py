"""How things stand: the run's headline or progress along the foot, and problems in a banner."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QHBoxLayout, QProgressBar, QStatusBar, QWidget

from aisim_gui.compiling import kernel_note, why_plain
from aisim_gui.study.document.document import Document
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.ui.widgets.basic import ElidedLabel, format_problem, text_button, text_label, tooltip

_PROBLEMS_SHOWN = 3
_PROGRESS_STEPS = 1000
# A run that ends sooner than this shows no progress, which would only flicker.
_PROGRESS_EVERY_MS = 150


class StatusBar(QStatusBar):
    def __init__(self, jobs: Jobs, runs: RunController) -> None:
        super().__init__()
        self._jobs, self._runs = jobs, runs
        self.headline = ElidedLabel()
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(180)
        self.cancel_button = text_button("Cancel", self._jobs.cancel)
        self.cancel_button.setStyleSheet("padding: 0 6px")
        self.kernel = text_label("Plain kernel: exact, but slower", "muted")
        self.kernel.setToolTip(tooltip("Kernel", f"This is the {kernel_note()}."))
        self.hint = text_label("F11 ends presenting", "muted")
        self.setSizeGripEnabled(False)
        self.setContentsMargins(8, 0, 8, 0)
        self.setMinimumHeight(27)
        self.addWidget(self.headline, 1)
        self.addPermanentWidget(self.progress)
        self.addPermanentWidget(self.cancel_button)
        self.addPermanentWidget(self.kernel)
        self.addPermanentWidget(self.hint)
        self.hint.hide()
        self.kernel.setVisible(why_plain() is not None)
        self._timer = QTimer(self, interval=_PROGRESS_EVERY_MS)
        self._timer.timeout.connect(self._show_progress)
        self._jobs.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        if self._jobs.running:
            if not self._timer.isActive():
                self._timer.start()
            return
        self._timer.stop()
        self.progress.hide()
        self.cancel_button.hide()
        if run := self._runs.current:
            self.headline.setText(run.headline)
        elif self._runs.chip:
            why = "Mend the problem to run this." if self._jobs.problems else "This workload has not run to its end."
            earlier = " The panels show the run before it." if self._runs.result else ""
            self.headline.setText(f"{why}{earlier}")
        else:
            self.headline.setText("Open a topology, or pick one from the library.")

    def _show_progress(self) -> None:
        if (job := self._jobs.current) is None:
            return
        self.headline.setText(f"{job.doing}… {job.fraction:.0%}" if job.fraction else f"{job.doing}…")
        self.progress.setMaximum(_PROGRESS_STEPS if job.fraction else 0)  # with none, the bar only shows life
        self.progress.setValue(round(job.fraction * _PROGRESS_STEPS))
        self.progress.show()
        self.cancel_button.show()


class ProblemBanner(QFrame):
    """It leaves out what the `text_pane` marks, or the text would jump at each slip in typing."""

    def __init__(self, parent: QWidget, jobs: Jobs, document: Document, text_pane: QWidget) -> None:
        super().__init__(parent)
        self._jobs, self._document, self._text_pane = jobs, document, text_pane
        self.setProperty("role", "problem")
        self.message = text_label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message.setMinimumWidth(100)
        dismiss = text_button("Dismiss", lambda: self._jobs.report(()))
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 6, 6, 6)
        row.addWidget(self.message, 1)
        row.addWidget(dismiss, 0, Qt.AlignmentFlag.AlignTop)
        self._jobs.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        design = self._document.design
        marked = str(design.path) if design and self._text_pane.isVisible() else None
        problems = [each for each in self._jobs.problems if not (each.line and each.file == marked)]
        shown = [format_problem(problem) for problem in problems[:_PROBLEMS_SHOWN]]
        if more := problems[_PROBLEMS_SHOWN:]:
            shown.append(f"and {len(more)} more; point here to see them")
        self.message.setText("\n".join(shown))
        self.message.setToolTip(tooltip("Problems", *map(str, problems[:30])))
        self.setVisible(bool(problems))
