"""A timer that runs the garbage collector only on the GUI thread.

Python normally collects on whichever thread allocates, which is often the thread that unpickles a worker's result.
Destroying a Qt object there can deadlock with the GUI thread.
"""

import gc

from PySide6.QtCore import QObject, QTimer

_POLL_MS = 100
_THRESHOLDS = gc.get_threshold()
_owners: set[object] = set()


def collect_on_gui_thread(owner: QObject) -> None:
    """Replace automatic garbage collection by a timer on this thread, until `owner` is destroyed."""
    _owners.add(token := object())
    gc.set_threshold(0)
    timer = QTimer(owner, interval=_POLL_MS)
    timer.timeout.connect(_collect_if_due)
    timer.start()
    owner.destroyed.connect(lambda: _release(token))


def _collect_if_due() -> None:
    counts = gc.get_count()
    if gc.isenabled() and counts[0] > _THRESHOLDS[0]:
        gc.collect(max(generation for generation, count in enumerate(counts) if count > _THRESHOLDS[generation]))


def _release(token: object) -> None:
    _owners.discard(token)
    if not _owners:
        gc.set_threshold(*_THRESHOLDS)
