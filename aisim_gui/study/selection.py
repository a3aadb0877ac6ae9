"""The selection and the view of time, shared by all panels."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from aisim_gui.events import Event

if TYPE_CHECKING:
    from aisim_gui.design.chip import Chip
    from aisim_gui.study.named_inputs import TimedNotes

Several = tuple[str, tuple[str, ...]]
Span = tuple[float, float]


class Selection:
    """What is selected, and which part of the run is in view.

    One thing is selected at a time: a `transaction` (by id), a `place` (a node or link, by number), a `group` (by
    name), or `several` transactions (a title and their ids), which may come with a `span_ns`. When several nodes,
    links or groups are selected, `parts` has their names, and the `place` or `group` is the last of them.

    `window_ns` is the visible time range, `playhead_ns` is the playback position, and `pins` names the pinned lanes.
    `notes` has the time and the text of each note that is pinned to a time in the run.
    """

    def __init__(self) -> None:
        self.changed, self.window_changed, self.playhead_changed, self.marks_changed = (
            Event(),
            Event(),
            Event(),
            Event(),
        )
        self.transaction: str | None = None
        self.place: int | None = None
        self.group: str | None = None
        self.several: Several | None = None
        self.span_ns: Span | None = None
        self.parts: tuple[str, ...] = ()
        self.window_ns: Span | None = None
        self.playhead_ns: float | None = None
        self.bookmarks_ns: tuple[float, ...] = ()
        self.pins: tuple[str, ...] = ()
        self.notes: TimedNotes = ()

    @property
    def has_parts(self) -> bool:
        """Whether any node, link or group is selected."""
        return self.place is not None or bool(self.group)

    def select(
        self,
        *,
        transaction: str | None = None,
        place: int | None = None,
        group: str | None = None,
        several: Several | None = None,
        span_ns: Span | None = None,
        parts: tuple[str, ...] = (),
    ) -> None:
        """Replace the selection. With no argument, clear it."""
        wanted = transaction, place, group, several, span_ns, parts
        if wanted != (self.transaction, self.place, self.group, self.several, self.span_ns, self.parts):
            self.transaction, self.place, self.group, self.several, self.span_ns, self.parts = wanted
            self.changed.announce()

    def select_parts(self, chip: "Chip", names: Iterable[str]) -> None:
        """Select the nodes, links and groups of these names that the chip has."""
        nodes, groups, places = chip.fabric.place_of_node, chip.floorplan.group_named, chip.place_names
        known = tuple(
            name for name in dict.fromkeys(names) if name in nodes or name in groups or places.get(name) is not None
        )
        place = places.get(known[-1]) if known else None
        self.select(place=place, group=known[-1] if known and place is None else None, parts=known * (len(known) > 1))

    def part_names(self, chip: "Chip") -> tuple[str, ...]:
        """List the selected nodes, links and groups, whether one or several."""
        name = self.group if self.place is None else chip.fabric.names[self.place]
        return self.parts or ((name,) if name else ())

    def by_name(self, chip: "Chip") -> dict[str, Any]:
        """Describe the selection by names, which stay valid when an edit renumbers the chip's places."""
        place = None if self.place is None else chip.fabric.names[self.place]
        named = {"transaction": self.transaction, "place": place, "group": self.group, "several": self.several}
        return {kind: name for kind, name in named.items() if name}

    def select_by_name(self, chip: "Chip", named: dict[str, Any]) -> None:
        group, several = named.get("group"), named.get("several")
        self.select(
            transaction=named.get("transaction"),
            place=chip.place_names.get(named.get("place", "")),
            group=group if group in chip.floorplan.group_named else None,
            several=(several[0], tuple(several[1])) if several else None,
        )

    def set_window(self, window_ns: Span | None) -> None:
        """Set the visible time range. None shows the whole run."""
        if window_ns != self.window_ns:
            self.window_ns = window_ns
            self.window_changed.announce()

    def set_playhead(self, time_ns: float | None) -> None:
        """Move the playback position. None ends playback."""
        if time_ns != self.playhead_ns:
            self.playhead_ns = time_ns
            self.playhead_changed.announce()

    def set_marks(self, bookmarks_ns: tuple[float, ...], pins: tuple[str, ...]) -> None:
        self.bookmarks_ns, self.pins = tuple(sorted(bookmarks_ns)), pins
        self.marks_changed.announce()

    def set_notes(self, notes: "TimedNotes") -> None:
        if notes != self.notes:
            self.notes = notes
            self.marks_changed.announce()

    def clear_marks(self) -> None:
        self.set_marks((), ())
