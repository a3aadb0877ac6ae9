"""A session's sweeps. Each belongs to the inputs that it was run on, and is given out only for those."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from aisim_gui.events import Event
from aisim_gui.spec.topology.overrides import ADD
from aisim_gui.study.history import Revision

if TYPE_CHECKING:
    from aisim_gui.experiments.sweeps.sweep import Axis, Sweep

_MOST_KEPT = 8  # so that Undo brings a recent sweep back without running it again


@dataclass
class _Kept:
    """`revisions` are the sweep's own, and those that differ from it only in what it varies."""

    sweep: "Sweep"
    revisions: list[Revision]


class SweepStore:
    """`axes` are those last asked for."""

    def __init__(self) -> None:
        self.changed = Event()
        self.axes: tuple[Axis, ...] = ()
        self._as_saved: tuple[_Kept, str] | None = None
        self._kept: list[_Kept] = []

    def of(self, revision: Revision | None, axes: "tuple[Axis, ...] | None" = None) -> "Sweep | None":
        wanted = axes or self.axes
        return next(
            (kept.sweep for kept in self._kept if kept.sweep.axes == wanted and revision in kept.revisions), None
        )

    def ask_for(self, axes: "tuple[Axis, ...]") -> None:
        self.axes = axes

    def keep(self, sweep: "Sweep", *also_for: Revision) -> None:
        """Make it the sweep that is asked for."""
        self.stop()
        self.axes = sweep.axes
        if not any(kept.sweep is sweep for kept in self._kept):
            sweep.changed.connect(self.changed.announce)
            self._kept = [_Kept(sweep, [sweep.revision, *also_for]), *self._kept][:_MOST_KEPT]

    def keep_as_saved(self, sweep: "Sweep", build: str, *also_for: Revision) -> None:
        """Keep a study's sweep that another build of aisim ran. This build may give other times."""
        self._as_saved = _Kept(sweep, [sweep.revision, *also_for]), build

    def as_saved_for(self, revision: Revision | None) -> "tuple[Sweep | None, str]":
        """That sweep and its build, if it is of these inputs and still asked for."""
        if self._as_saved and (kept := self._as_saved[0]).sweep.axes == self.axes and revision in kept.revisions:
            return kept.sweep, self._as_saved[1]
        return None, ""

    def follow_move(self, moved: Callable[[Revision], Revision]) -> None:
        for kept in (*self._kept, *(self._as_saved or ())[:1]):
            kept.sweep.revision, kept.revisions = moved(kept.sweep.revision), list(map(moved, kept.revisions))

    def note_changes(self, before: Revision, changes: Iterable[str], after: Revision) -> None:
        """A sweep still holds after a change of what it varies, since each of its points replaces that value."""
        changes = tuple(changes)
        figures = {change.rpartition("=")[0].strip() for change in changes}
        can_be_replaced = not any(each.startswith(ADD) or each.endswith((":failed", ":removed")) for each in figures)
        for kept in self._kept:
            sweep = kept.sweep
            is_its_point = before == sweep.revision and any(point.set == changes for point in sweep.points.values())
            is_varied = can_be_replaced and figures <= {axis.figure for axis in sweep.axes}
            if before in kept.revisions and (is_varied or is_its_point):
                kept.revisions.append(after)

    def collect(self, revision: Revision | None) -> None:
        """Take in the points that have ended. A sweep whose inputs have changed is stopped."""
        wanted = self.of(revision)
        for kept in self._kept:
            (kept.sweep.collect if kept.sweep is wanted else kept.sweep.stop)()

    def clear(self) -> None:
        self.stop()
        self.axes, self._as_saved, self._kept = (), None, []

    def stop(self) -> None:
        for kept in self._kept:
            kept.sweep.stop()
