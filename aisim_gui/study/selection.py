"""What is selected, and the stretch of time in view. Every panel reads and writes this one model."""

from aisim_gui.study.events import Event


class Selection:
    """One thing at a time: a transaction (by id), a place (a node or link, by number) or a group (by name)."""

    def __init__(self) -> None:
        self.changed = Event()
        self.window_changed = Event()
        self.transaction: str | None = None
        self.place: int | None = None
        self.group: str | None = None
        self.window_ns: tuple[float, float] | None = None

    def select(self, *, transaction: str | None = None, place: int | None = None, group: str | None = None) -> None:
        """With no argument, selects nothing."""
        if (transaction, place, group) != (self.transaction, self.place, self.group):
            self.transaction, self.place, self.group = transaction, place, group
            self.changed.announce()

    def set_window(self, window_ns: tuple[float, float] | None) -> None:
        """None is the whole run."""
        if window_ns != self.window_ns:
            self.window_ns = window_ns
            self.window_changed.announce()
