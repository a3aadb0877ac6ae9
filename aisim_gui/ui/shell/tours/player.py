"""The bar that plays a guided tour in the window and shows its captions."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from aisim_gui.design.library import tour_name
from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.tour import TourStep, load_tour
from aisim_gui.study.document.document import Document
from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.ui.shell.files import FileActions
from aisim_gui.ui.widgets.basic import text_label
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.viewmodel.search import search
from aisim_gui.viewmodel.tour_captions import TourCaptions

_POLL_MS = 30


class TourBar(QFrame):
    """Plays a tour's steps. A step triggers `commands` by id, and each action waits until `is_busy` returns False."""

    starting = Signal()  # the parts of the window should return to the state that a tour expects
    shown_or_hidden = Signal()
    view_asked = Signal(object)  # a TourView

    def __init__(
        self,
        parent: QWidget,
        jobs: Jobs,
        document: Document,
        inputs: StudyInputs,
        runs: RunController,
        selection: Selection,
        files: FileActions,
        captions: TourCaptions,
        commands: Mapping[str, QAction],
        is_busy: Callable[[], bool],
    ) -> None:
        super().__init__(parent)
        self._jobs, self._document, self._runs, self._selection = jobs, document, runs, selection
        self._files, self._captions, self._commands, self._is_busy = files, captions, commands, is_busy
        self._inputs = inputs
        self._path, self._name, self._steps = Path(), "", list[TourStep]()
        self.position = 0
        self._actions = deque[Callable[[], object]]()
        self._is_disposable = False
        self._timer = QTimer(self, interval=_POLL_MS)
        self.heading, self.caption = text_label(role="heading"), text_label(role="caption", wrap=True)
        self.back, self.next, leave = QPushButton("Back"), QPushButton("Next"), QPushButton("Leave")
        self.next.setProperty("role", "primary")
        self.setProperty("role", "notice")
        row, texts = QHBoxLayout(self), QVBoxLayout()
        row.setContentsMargins(14, 8, 10, 8)
        texts.setSpacing(1)
        texts.addWidget(self.heading)
        texts.addWidget(self.caption, 1)
        row.addLayout(texts, 1)
        for button in (self.back, self.next, leave):
            row.addWidget(button)
        self._timer.timeout.connect(self._run_next_action)
        self.back.clicked.connect(lambda: self.go(-1))
        self.next.clicked.connect(lambda: self.go(1))
        leave.clicked.connect(self.leave)
        self.hide()

    @property
    def busy(self) -> bool:
        return self._timer.isActive()

    def commands(self) -> Iterator[Command]:
        for name, path in bundled("tour").items():
            yield Command(f"tour-{name}", f"Tour: {tour_name(path)}", "", partial(self.start, path))
        yield Command("tour-on", "Next step of the tour", "Alt+Right; PgDown", partial(self.go, 1), self.isVisible)
        yield Command("tour-back", "Previous step of the tour", "Alt+Left; PgUp", partial(self.go, -1), self.isVisible)

    def start(self, path: Path) -> None:
        """Play the tour in this file, or report why it cannot be played."""
        self._files.attempt(partial(self._start, path))

    def _start(self, path: Path) -> None:
        """Load the tour and play its first step. Raises InputError."""
        tour, result = load_tour(path), self._runs.result
        state = "measured" if result and result.measured else "unmeasured"
        if not (steps := [step for step in tour.steps if step.only_if in (None, state)]):
            raise InputError(
                Problem(str(path), 0, "only_if", f"leaves no step for a run that is {state}; add a step for it")
            )
        self.play(tour.name, steps, path)

    def play(self, name: str, steps: Sequence[TourStep], path: Path | None = None) -> None:
        """Play these steps. The files that they open are looked for beside `path`."""
        self._path, self._name, self._steps = path or Path(name), name, list(steps)
        self.starting.emit()
        self.caption.setText("")
        self.show()
        self.shown_or_hidden.emit()
        self._play(0, 0)

    def go(self, by: int) -> None:
        """Move forward or back by `by` steps. Going back replays the tour from the last step that opened files."""
        if self.isHidden() or self.busy or (position := self.position + by) < 0:
            return
        if position == len(self._steps):
            self.leave()
        else:
            opened = max((at for at in range(position + 1) if self._steps[at].open), default=position)
            self._play(position if by > 0 else opened, position)

    def leave(self) -> None:
        self._timer.stop()
        self.hide()
        self.shown_or_hidden.emit()

    def _play(self, first: int, last: int) -> None:
        self.position, self._is_disposable = last, not self._files.has_unsaved_work
        self._actions = deque(action for step in self._steps[first : last + 1] for action in self._actions_of(step))
        self.heading.setText(f"{self._name.upper()}  ·  {last + 1} OF {len(self._steps)}")
        self.back.setEnabled(last > 0)
        self.next.setText("Done" if last + 1 == len(self._steps) else "Next")
        self._selection.set_playhead(None)
        self._jobs.report(())
        self._timer.start()

    def _actions_of(self, step: TourStep) -> Iterator[Callable[[], object]]:
        if step.open:
            local_paths = [self._path.parent / name for name in step.open]
            yield partial(
                self._open,
                [path if path.exists() else name for path, name in zip(local_paths, step.open, strict=True)],
            )
        if step.design or step.workload:
            yield partial(self._inputs.open, step.design, step.workload)
        if step.set:
            yield partial(self._document.set, *step.set)
        yield from (partial(self._document.add, keys) for keys in step.inject)
        if step.select:
            yield partial(self._select, step.select)
        if step.panel:
            yield self._commands[f"show-{step.panel}"].trigger
        yield from (self._commands[name].trigger for name in step.do)
        if step.view:
            yield partial(self.view_asked.emit, step.view)

    def _open(self, files: list[Path | str]) -> None:
        if self._files.open_disposable(files):
            self._is_disposable = True
        else:
            self.leave()

    def _select(self, name: str) -> None:
        if not (
            select := self._runs.chip and search(self._runs.chip, self._runs.result, self._selection, name).get(name)
        ):
            raise InputError(Problem(str(self._path), 0, "select", f"nothing is called {quoted(name)}"))
        select()

    def _run_next_action(self) -> None:
        if self._is_busy():
            return
        if self._is_disposable:  # the tour's own changes do not count as unsaved work
            self._files.mark_disposable()
        self._timer.stop()
        if self._actions and not self._jobs.problems:
            self._files.attempt(self._actions.popleft())
            if not self.isHidden():
                self._timer.start()
        else:
            self.caption.setText(self._captions.fill(self._steps[self.position].say))
