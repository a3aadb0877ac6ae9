"""Change notification, without Qt."""

from collections.abc import Callable


class Event:
    def __init__(self) -> None:
        self._listeners: list[Callable[[], object]] = []

    def connect(self, listener: Callable[[], object]) -> None:
        self._listeners.append(listener)

    def connect_once(self, listener: Callable[[], object]) -> None:
        def call_once() -> None:
            self.disconnect(call_once)
            listener()

        self.connect(call_once)

    def disconnect(self, listener: Callable[[], object]) -> None:
        self._listeners.remove(listener)

    def announce(self) -> None:
        """Call every listener. If one raises, the rest are still called before the exception is raised again."""
        faults = []
        for listener in tuple(self._listeners):
            try:
                listener()
            except Exception as fault:
                faults.append(fault)
        if faults:
            raise faults[0]
