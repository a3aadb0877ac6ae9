"""What is selected, and the stretch of time in view. Every panel reads and writes this one model."""

from aisim_gui.study.events import Event

Operator = tuple[str, tuple[str, ...]]


class Selection:
    """One thing at a time: a transaction (by id), a place (a node or link, by number), a group (by name), or an
    operator of a model step (its name, and the ids of its transactions)."""

    def __init__(self) -> None:
        self.changed = Event()
        self.window_changed = Event()
        self.transaction: str | None = None
        self.place: int | None = None
        self.group: str | None = None
        self.operator: Operator | None = None
        self.window_ns: tuple[float, float] | None = None

    def select(
        self,
        *,
        transaction: str | None = None,
        place: int | None = None,
        group: str | None = None,
        operator: Operator | None = None,
    ) -> None:
        """With no argument, selects nothing."""
        if (transaction, place, group, operator) != (self.transaction, self.place, self.group, self.operator):
            self.transaction, self.place, self.group, self.operator = transaction, place, group, operator
            self.changed.announce()

    def set_window(self, window_ns: tuple[float, float] | None) -> None:
        """None is the whole run."""
        if window_ns != self.window_ns:
            self.window_ns = window_ns
            self.window_changed.announce()
