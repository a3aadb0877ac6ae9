"""Announcing a change, without Qt."""

from collections.abc import Callable


class Event:
    def __init__(self) -> None:
        self._listeners: list[Callable[[], object]] = []

    def connect(self, listener: Callable[[], object]) -> None:
        self._listeners.append(listener)

    def disconnect(self, listener: Callable[[], object]) -> None:
        self._listeners.remove(listener)

    def announce(self) -> None:
        for listener in tuple(self._listeners):
            listener()
