"""The state of the New chip dialog: a family, its settings, and a preview that a worker builds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from aisim_gui.design.chip import Chip
from aisim_gui.design.design import Design
from aisim_gui.design.families.catalogue import FAMILIES, Family, MisfitError
from aisim_gui.design.families.reading import Origin, origin_of
from aisim_gui.design.families.settings import SETTINGS, Settings
from aisim_gui.design.families.writing import checked_name, chip_text, default_name, renamed, starter_workload
from aisim_gui.events import Event
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import counted, significant
from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.jobs import Jobs

_MAX_QUICK_TILES = 256


@dataclass(frozen=True)
class Preview:
    family_name: str
    settings: Settings
    text: str
    chip: Chip
    summary: str


def build_preview(family_name: str, settings: Settings) -> Preview:
    text = chip_text(FAMILIES[family_name], settings)
    design = Design(Path(f"{family_name}.yaml"), text.encode())
    chip = Chip.build(design.parse(), design.options)
    chip.prepare()
    nodes, links = chip.topology.nodes, chip.topology.links
    wire = f"{significant(math.fsum(link.spec.distance_mm for link in links))} mm of wire"
    summary = " · ".join((counted(len(nodes), "node"), counted(len(links), "link"), wire))
    return Preview(family_name, settings, text, chip, summary)


class NewChipModel:
    """`values` holds every family's settings as typed, so they carry over from one family to the next.

    `preview` is the last one built, and stays while there are `problems`. Each of `remedies` is a setting and a value.
    """

    def __init__(self, jobs: Jobs, inputs: StudyInputs) -> None:
        self.changed = Event()
        self.family: Family = FAMILIES["mesh"]
        self.values = {name: setting.default for name, setting in SETTINGS.items()}
        self.origin: Origin | None = None
        self.name = ""
        self.preview: Preview | None = None
        self.problems: Sequence[Problem] = ()
        self.remedies: Sequence[tuple[str, str]] = ()
        self._jobs, self._inputs, self._slot = jobs, inputs, jobs.new_slot()
        self._typed_name = ""
        self._settings: Settings = {}
        self._wanted: tuple[str, Settings] | None = None

    @property
    def busy(self) -> bool:
        return self._slot.job is not None

    @property
    def has_typed_name(self) -> bool:
        return bool(self._typed_name)

    @property
    def origin_note(self) -> str:
        if self.origin is None:
            return ""
        edits = ", but not its other edits" * self.origin.has_other_edits
        return f"Starts with the settings of {self._inputs.design_name}{edits}."

    @property
    def preview_text(self) -> str:
        if self.preview is None:
            return ""
        return self.preview.text if self.problems else renamed(self.preview.text, self.name)

    def start(self) -> None:
        """Start from the open design's settings if it came from a family, and otherwise from the defaults."""
        self._inputs.leaving.announce()  # so that the YAML pane hands over what is being typed
        design = self._inputs.designs.get(self._inputs.design_name)
        self.origin = origin_of(design) if design else None
        self.family = self.origin.family if self.origin else FAMILIES["mesh"]
        self.values = {name: setting.default for name, setting in SETTINGS.items()}
        self.values |= self.origin.settings if self.origin else {}
        self._typed_name = ""
        self._update()

    def stop(self) -> None:
        self._abandon_job()
        self.preview = self._wanted = None

    def choose(self, family_name: str) -> None:
        self.family = FAMILIES[family_name]
        self._update()

    def set_value(self, name: str, value: str) -> None:
        self.values[name] = value
        self._update()

    def set_name(self, name: str) -> None:
        """Name the chip. With a blank name, the name follows the family again."""
        self._typed_name = name.strip()
        self._update()

    def create(self) -> None:
        """Add the chip to the study, and open it. There must be no `problems`."""
        is_built = self.preview and (self.preview.family_name, self.preview.settings) == self._wanted
        text = self.preview_text if is_built else chip_text(self.family, self._settings, self.name)
        self._inputs.new_design(self.name, text, starter_workload(self._settings))

    def _update(self) -> None:
        self.problems, self.remedies = (), ()
        stem = default_name(self.family, self.values)
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        self.name = self._typed_name or next(name for name in names if name not in self._inputs.designs)
        try:
            self._settings = self.family.checked({each.name: self.values[each.name] for each in self.family.settings})
            self.name = self._inputs.free_name("design", checked_name(self.name))
        except MisfitError as error:
            self.problems, self.remedies = [Problem("", 0, "", error.reason)], error.remedies
        except InputError as error:
            self.problems = error.problems
        if not self.problems and (wanted := (self.family.name, self._settings)) != self._wanted:
            self._abandon_job()
            self._wanted = wanted
            self._slot.follow(self._jobs.runner.submit(build_preview, *wanted), self._show, self._refuse)
        self.changed.announce()

    def _abandon_job(self) -> None:
        """Let a small preview finish, because stopping it would restart its worker."""
        is_slow = self._wanted and int(self._wanted[1]["tiles"]) > _MAX_QUICK_TILES
        (self._slot.stop if is_slow else self._slot.drop)()

    def _show(self, preview: Preview) -> None:
        self.preview = preview
        self.changed.announce()

    def _refuse(self, problems: Sequence[Problem]) -> None:
        self.problems, self._wanted = problems, None
        self.changed.announce()
