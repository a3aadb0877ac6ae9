"""Saving and restoring the window's view state, which a study stores."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Protocol

from aisim_gui.spec.tour import TourView
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.study.storage.views import Views
from aisim_gui.viewmodel.colour_mode import ColourMode


class HasView(Protocol):
    def save_view(self) -> dict[str, Any]:
        """Return the fields of `Views` that this part stores."""

    def restore_view(self, views: Views) -> None: ...


class ViewState:
    """Collects the view state from the window's parts, and restores the parts in the order given."""

    def __init__(self, jobs: Jobs, runs: RunController, parts: Sequence[HasView]) -> None:
        self._jobs, self._runs, self._parts = jobs, runs, parts
        self._pending: Views | None = None
        runs.result_changed.connect(self._restore_if_ready)
        jobs.changed.connect(self._restore_if_ready)

    def save(self) -> Views:
        return self._pending or Views(**{key: value for part in self._parts for key, value in part.save_view().items()})

    def restore(self, views: Views | None) -> None:
        """Restore the views once the study's run has ended or failed. None cancels a pending restore."""
        self._pending = views
        self._restore_if_ready()

    def _restore_if_ready(self) -> None:
        if (views := self._pending) and (self._runs.current or (self._jobs.problems and not self._jobs.running)):
            self._pending = None
            for part in self._parts:
                part.restore_view(views)


def show_tour_view(view: TourView, canvas: HasView, selection: Selection, colour_mode: ColourMode) -> None:
    canvas.restore_view(Views(focus=view.zoom))
    selection.set_window(view.span_ns if view.span_ns and view.span_ns[0] < view.span_ns[1] else None)
    colour_mode.choose(view.colouring)


class SelectionView:
    """Saves and restores the selection, the time window, the bookmarks and the pinned lanes."""

    def __init__(self, runs: RunController, selection: Selection) -> None:
        self._runs, self._selection = runs, selection

    def save_view(self) -> dict[str, Any]:
        selection, chip = self._selection, self._runs.chip
        time = {"window_ns": selection.window_ns, "bookmarks_ns": selection.bookmarks_ns, "pins": selection.pins}
        return time | (selection.by_name(chip) if chip else {})

    def restore_view(self, views: Views) -> None:
        selection, window_ns = self._selection, views.window_ns
        if chip := self._runs.chip:
            selection.select_by_name(chip, {key: value for key, value in asdict(views).items() if value})
        selection.set_window(window_ns if window_ns and window_ns[0] < window_ns[1] else None)
        selection.set_marks(views.bookmarks_ns, views.pins)
