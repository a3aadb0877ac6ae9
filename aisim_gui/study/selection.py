"""What is selected, and how time is looked at. Every panel reads and writes this one model."""

from typing import TYPE_CHECKING, Any

from aisim_gui.events import Event

if TYPE_CHECKING:
    from aisim_gui.design.chip import Chip

Several = tuple[str, tuple[str, ...]]
Span = tuple[float, float]


class Selection:
    """One thing at a time: a transaction (by id), a place (a node or link, by number), a group (by name), or
    `several` transactions (what to call them, and their ids). Those may have a `span_ns` of time with them.

    `window_ns` is the time in view, and `playhead_ns` the moment that playback is at. `pins` name lanes.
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
        self.window_ns: Span | None = None
        self.playhead_ns: float | None = None
        self.bookmarks_ns: tuple[float, ...] = ()
        self.pins: tuple[str, ...] = ()

    def select(
        self,
        *,
        transaction: str | None = None,
        place: int | None = None,
        group: str | None = None,
        several: Several | None = None,
        span_ns: Span | None = None,
    ) -> None:
        """With no argument, selects nothing."""
        wanted = transaction, place, group, several, span_ns
        if wanted != (self.transaction, self.place, self.group, self.several, self.span_ns):
            self.transaction, self.place, self.group, self.several, self.span_ns = wanted
            self.changed.announce()

    def by_name(self, chip: "Chip") -> dict[str, Any]:
        """In a form that outlasts a change of the chip, which may number its places anew."""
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
        """None is the whole run."""
        if window_ns != self.window_ns:
            self.window_ns = window_ns
            self.window_changed.announce()

    def set_playhead(self, time_ns: float | None) -> None:
        """None ends playback."""
        if time_ns != self.playhead_ns:
            self.playhead_ns = time_ns
            self.playhead_changed.announce()

    def set_marks(self, bookmarks_ns: tuple[float, ...], pins: tuple[str, ...]) -> None:
        self.bookmarks_ns, self.pins = tuple(sorted(bookmarks_ns)), pins
        self.marks_changed.announce()

    def clear_marks(self) -> None:
        self.set_marks((), ())
