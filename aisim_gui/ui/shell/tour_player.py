"""Playing a guided tour on the real window, with its text in a bar."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QVBoxLayout

from aisim_gui.analysis.explanations.why import plain
from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.core.units import format_time
from aisim_gui.spec.tour import TourStep, load_tour
from aisim_gui.ui.widgets.basic import text_label
from aisim_gui.viewmodel.inspector.descriptions import describe
from aisim_gui.viewmodel.search import search

if TYPE_CHECKING:
    from aisim_gui.ui.shell.window import MainWindow

_LOOK_EVERY_MS = 30


class TourBar(QFrame):
    """Each action of a step waits until the window has finished the one before."""

    shown_or_hidden = Signal()

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._session = window, window.session
        self._path, self._name, self._steps = Path(), "", list[TourStep]()
        self.position = 0
        self._actions = deque[Callable[[], object]]()
        self._is_disposable = False
        self._timer = QTimer(self, interval=_LOOK_EVERY_MS)
        self.heading, self.caption = text_label(role="heading"), text_label(role="caption", wrap=True)
        self.back, self.next, leave = QPushButton("Back"), QPushButton("Next"), QPushButton("Leave")
        self.next.setProperty("role", "primary")
        self.setProperty("role", "notice")
        row, words = QHBoxLayout(self), QVBoxLayout()
        row.setContentsMargins(14, 8, 10, 8)
        words.setSpacing(1)
        words.addWidget(self.heading)
        words.addWidget(self.caption, 1)
        row.addLayout(words, 1)
        for button in (self.back, self.next, leave):
            row.addWidget(button)
        self._timer.timeout.connect(self._go_on)
        self.back.clicked.connect(lambda: self.go(-1))
        self.next.clicked.connect(lambda: self.go(1))
        leave.clicked.connect(self.leave)
        self.hide()

    @property
    def busy(self) -> bool:
        return self._timer.isActive()

    def start(self, path: Path) -> None:
        """Raises InputError."""
        tour, result = load_tour(path), self._session.runs.result
        state = "measured" if result and result.measured else "unmeasured"
        if not (steps := [step for step in tour.steps if step.only_if in (None, state)]):
            raise InputError(Problem(str(path), 0, "only_if", f"leaves no step for a run that is {state}"))
        self._path, self._name, self._steps = path, tour.name, steps
        self._window.form.reset()
        self._window.deselect()
        self._window.operators.show_prefill()
        self.caption.setText("")
        self.show()
        self.shown_or_hidden.emit()
        self._play(0, 0)

    def go(self, by: int) -> None:
        """Going back plays again from the last step that opened a chip."""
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
        self.position, self._is_disposable = last, not self._window.files.has_unsaved_work
        self._actions = deque(action for step in self._steps[first : last + 1] for action in self._actions_of(step))
        self.heading.setText(f"{self._name.upper()}  ·  {last + 1} OF {len(self._steps)}")
        self.back.setEnabled(last > 0)
        self.next.setText("Done" if last + 1 == len(self._steps) else "Next")
        self._window.playback.stop()
        self._session.jobs.report(())
        self._timer.start()

    def _actions_of(self, step: TourStep) -> Iterator[Callable[[], object]]:
        window, session = self._window, self._session
        if step.open:
            beside = [self._path.parent / name for name in step.open]
            yield partial(
                self._open, [path if path.is_file() else name for path, name in zip(beside, step.open, strict=True)]
            )
        if step.set:
            yield partial(session.document.set, *step.set)
        yield from (partial(session.document.add, keys) for keys in step.inject)
        if step.select:
            yield partial(self._select, step.select)
        if step.panel:
            yield partial(window.show_panel, step.panel)
        yield from (window.commands[name].trigger for name in step.do)

    def _open(self, files: list[Path | str]) -> None:
        if self._window.files.may_discard():
            self._window.files.let_go()
            self._is_disposable = True
            self._session.files.open(files)
        else:
            self.leave()

    def _select(self, name: str) -> None:
        session = self._session
        if not (
            select := session.runs.chip
            and search(session.runs.chip, session.runs.result, session.selection, name).get(name)
        ):
            raise InputError(Problem(str(self._path), 0, "select", f"nothing is called {quoted(name)}"))
        select()

    def _go_on(self) -> None:
        window, session = self._window, self._session
        if window.busy:
            return
        if self._is_disposable:  # what the tour itself changed is no work of the user's
            window.files.let_go()
        self._timer.stop()
        if self._actions and not session.jobs.problems:
            window.files.attempt(self._actions.popleft())
            if not self.isHidden():
                self._timer.start()
        else:
            self.caption.setText(
                re.sub(r"\{(\w+)\}", lambda name: self._figure(name[1]) or name[0], self._steps[self.position].say)
            )

    def _figure(self, name: str) -> str | None:
        session, window = self._session, self._window
        if (run := session.runs.latest) is None:
            return None
        if name == "comparison":
            return found.headline if (found := session.results.difference()) else None
        if name == "advice" and (advice := window.adviser.advice):
            best = advice[0]
            return f"{best.title}, for {best.gain:.0%} off the makespan." if best.changes else best.verdict
        if name == "why":
            return plain(describe(run.chip, run.result, session.selection, run.why).why or run.why)
        return {"makespan": format_time(run.result.makespan_ns), "headline": run.headline}.get(name)
