"""The study's own tour, which the user records view by view."""

from dataclasses import replace
from pathlib import Path

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.documents import dump_yaml
from aisim_gui.spec.files.writing import name_from
from aisim_gui.spec.tour import MAX_CAPTION_LENGTH, MAX_TOUR_STEPS, Tour, TourStep
from aisim_gui.study.document.document import Document
from aisim_gui.study.storage.views import Views


class RecordedTour:
    """Each step names a whole view, so steps can be played in any order. Each change is one undo step."""

    def __init__(self, document: Document) -> None:
        self._document = document

    @property
    def steps(self) -> tuple[TourStep, ...]:
        return self._document.named.tour

    def add(self, views: Views, caption: str) -> None:
        named = self._document.listed
        if len(named.tour) >= MAX_TOUR_STEPS:
            raise InputError(Problem("", 0, "", f"a tour may have at most {MAX_TOUR_STEPS:,} steps"))
        selected = views.transaction or views.place or views.group
        is_critical_path = bool(views.several and views.several[0] == "Critical path")
        step = TourStep.model_validate(
            {
                "design": named.design_name,
                "workload": named.workload_name,
                "select": selected,
                "panel": views.panel,
                "do": () if selected else ("deselect", "critical-path") if is_critical_path else ("deselect",),
                "view": {"zoom": views.focus, "span_ns": views.window_ns, "colouring": views.colouring},
                "say": caption.strip()[:MAX_CAPTION_LENGTH],
            }
        )
        self._document.set_named(replace(named, tour=(*named.tour, step)))

    def remove_last(self) -> None:
        if steps := self.steps:
            self._document.set_named(replace(self._document.named, tour=steps[:-1]))

    def file_content(self, path: Path, study_path: Path) -> bytes:
        """Write the tour as the file `path`, whose first step opens the study."""
        first = self.steps[0].model_copy(update={"open": (name_from(path, study_path),)})
        tour = Tour(name=path.stem or "Tour", steps=(first, *self.steps[1:]))
        return dump_yaml({"format": tour.format} | tour.model_dump(mode="json", exclude_defaults=True)).encode()
