"""Asking the worker for advice on a session's present run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from aisim_gui.events import Event
from aisim_gui.spec.core.errors import Problem
from aisim_gui.study.history import Revision
from aisim_gui.study.session import Session

if TYPE_CHECKING:
    from aisim_gui.experiments.advice.trials import Advice


class Adviser:
    def __init__(self, session: Session) -> None:
        self.changed = Event()
        self._session, self.errand = session, session.new_errand()
        self._asked: Revision | None = None
        session.status_changed.connect(self._drop_stale)

    @property
    def advice(self) -> "list[Advice] | None":
        """None unless it is of the present run."""
        session = self._session
        return session.advice[1] if session.advice and session.advice[0] == session.revision else None

    def ask(self) -> None:
        from aisim_gui.experiments.advice.trials import advise

        session, ran = self._session, self._session.ran
        if session.chip and ran and session.result_is_current and self.advice is None and self.errand.job is None:
            self._asked = ran
            job = session.runner.submit(advise, session.chip, ran.workload, shared=(session.chip, ran.workload))
            self.errand.follow(job, lambda advice: self._take(ran, advice), self._refuse)
            self.changed.announce()

    def stop(self) -> None:
        self.errand.stop()
        self.changed.announce()

    def apply(self, rank: int = 0) -> None:
        if rank < len(advice := self.advice or []) and advice[rank].changes:
            self._session.set(*advice[rank].changes)

    def _take(self, ran: Revision, advice: "list[Advice]") -> None:
        self._session.advice = ran, advice
        self.changed.announce()

    def _refuse(self, problems: Sequence[Problem]) -> None:
        self._session.report(problems)
        self.changed.announce()

    def _drop_stale(self) -> None:
        if self.errand.job and (self._session.running or self._asked != self._session.revision):
            self.stop()
