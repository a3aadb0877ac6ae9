"""Collecting garbage on the window's thread alone.

Python collects on whichever thread is allocating, which is often one that unpickles a worker's answer. A Qt object that
is destroyed there can deadlock with the window's thread, each holding a lock that the other needs.
"""

import gc

from PySide6.QtCore import QObject, QTimer

_LOOK_EVERY_MS = 100
_THRESHOLDS = gc.get_threshold()
_owners: set[object] = set()


def collect_here_while_alive(owner: QObject) -> None:
    _owners.add(token := object())
    gc.set_threshold(0)
    timer = QTimer(owner, interval=_LOOK_EVERY_MS)
    timer.timeout.connect(_collect_what_is_due)
    timer.start()
    owner.destroyed.connect(lambda: _release(token))


def _collect_what_is_due() -> None:
    counts = gc.get_count()
    if gc.isenabled() and counts[0] > _THRESHOLDS[0]:
        gc.collect(max(generation for generation, count in enumerate(counts) if count > _THRESHOLDS[generation]))


def _release(token: object) -> None:
    _owners.discard(token)
    if not _owners:
        gc.set_threshold(*_THRESHOLDS)
