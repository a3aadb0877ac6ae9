"""The recent sweeps, each stored with the revisions for which it is valid."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from aisim_gui.design.revision import Revision
from aisim_gui.events import Event
from aisim_gui.spec.topology.overrides import ADD

if TYPE_CHECKING:
    from aisim_gui.experiments.sweeps.sweep import Axis, Sweep

_MAX_CACHED_SWEEPS = 8  # so that Undo brings a recent sweep back without running it again


@dataclass
class _Entry:
    """A sweep, with its own revision and those that differ from it only in the swept parameters."""

    sweep: "Sweep"
    revisions: list[Revision]


class SweepStore:
    """A cache of sweeps. `axes` are those of the sweep last asked for."""

    def __init__(self) -> None:
        self.changed = Event()
        self.axes: tuple[Axis, ...] = ()
        self._as_saved: tuple[_Entry, str] | None = None
        self._kept: list[_Entry] = []

    def of(self, revision: Revision | None, axes: "tuple[Axis, ...] | None" = None) -> "Sweep | None":
        """Find the sweep that is valid for a revision, with these axes or else the ones last asked for."""
        wanted = axes or self.axes
        return next(
            (kept.sweep for kept in self._kept if kept.sweep.axes == wanted and revision in kept.revisions), None
        )

    def ask_for(self, axes: "tuple[Axis, ...]") -> None:
        self.axes = axes

    def keep(self, sweep: "Sweep", *also_for: Revision) -> None:
        """Store a sweep, and make it the one asked for."""
        self.stop()
        self.axes = sweep.axes
        if not any(kept.sweep is sweep for kept in self._kept):
            sweep.changed.connect(self.changed.announce)
            self._kept = [_Entry(sweep, [sweep.revision, *also_for]), *self._kept][:_MAX_CACHED_SWEEPS]

    def keep_as_saved(self, sweep: "Sweep", build: str, *also_for: Revision) -> None:
        """Store a study's sweep that another build of aisim ran. This build may give other times."""
        self._as_saved = _Entry(sweep, [sweep.revision, *also_for]), build

    def as_saved_for(self, revision: Revision | None) -> "tuple[Sweep | None, str]":
        """Return the sweep from `keep_as_saved` and its build, if it is valid for this revision and still asked for."""
        if self._as_saved and (kept := self._as_saved[0]).sweep.axes == self.axes and revision in kept.revisions:
            return kept.sweep, self._as_saved[1]
        return None, ""

    def follow_move(self, moved: Callable[[Revision], Revision]) -> None:
        for kept in (*self._kept, *(self._as_saved or ())[:1]):
            kept.sweep.revision, kept.revisions = moved(kept.sweep.revision), list(map(moved, kept.revisions))

    def note_changes(self, before: Revision, changes: Iterable[str], after: Revision) -> None:
        """Keep a sweep valid after an edit of a swept parameter, since each point overrides that value anyway."""
        changes = tuple(changes)
        targets = {change.rpartition("=")[0].strip() for change in changes}
        can_be_replaced = not any(each.startswith(ADD) or each.endswith((":failed", ":removed")) for each in targets)
        for kept in self._kept:
            sweep = kept.sweep
            is_its_point = before == sweep.revision and any(point.set == changes for point in sweep.points.values())
            is_varied = can_be_replaced and targets <= {axis.parameter for axis in sweep.axes}
            if before in kept.revisions and (is_varied or is_its_point):
                kept.revisions.append(after)

    def collect(self, revision: Revision | None) -> None:
        """Collect the finished points, and stop any sweep whose inputs have changed."""
        wanted = self.of(revision)
        for kept in self._kept:
            (kept.sweep.collect if kept.sweep is wanted else kept.sweep.stop)()

    def clear(self) -> None:
        self.stop()
        self.axes, self._as_saved, self._kept = (), None, []

    def stop(self) -> None:
        for kept in self._kept:
            kept.sweep.stop()
