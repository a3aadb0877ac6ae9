"""A profiler trace as the source of a workload. The workload has one entry, whose keys say how to replay it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from aisim_gui.design.workload_source import SourcedWorkload
from aisim_gui.spec.profile import Profile
from aisim_gui.spec.workload.entries import Entries, read_entry
from aisim_gui.spec.workload.replay_keys import TRACE
from aisim_gui.spec.workload.workload import Workload

if TYPE_CHECKING:
    from aisim_gui.design.chip import Chip
    from aisim_gui.spec.workload.changes import WorkloadChange


@dataclass(frozen=True, eq=False)
class ProfileSource:
    profile: Profile

    @property
    def follows_chip(self) -> bool:
        return True

    @cached_property
    def packed(self) -> bytes:
        """The profile as a study stores it."""
        from aisim_gui.formats.profiles.packing import pack

        return pack(self.profile)

    def workload(self) -> SourcedWorkload:
        """Make the workload, which must be fitted to a chip before it runs."""
        from aisim_gui.spec.workload.requests import as_record

        profile, entry = self.profile, read_entry(as_record({"id": TRACE, "type": TRACE}, TRACE), TRACE)
        about = f"A {profile.format_name} of {profile.ranks_text}" + (f" on {profile.gpu}" if profile.gpu else "")
        return SourcedWorkload(TRACE, Entries([entry]), about, notes=profile.notes, source=self)

    def build(self, chip: "Chip") -> SourcedWorkload:
        from aisim_gui.design.open_system import OpenSystem
        from aisim_gui.design.replay.placement import Placement
        from aisim_gui.design.replay.replayer import ChipReplayer

        replayer = ChipReplayer(self.profile, Placement.of(self.profile, chip), OpenSystem.of(chip))
        return replace(self.workload(), replayer=replayer, made_for=chip.design)


def system_for(profile: Profile) -> str | None:
    """Return the bundled system that has the trace's GPU, if there is one."""
    from aisim_gui.design.replay.gpus import MODELS, model_in

    known = MODELS.get(model_in(profile.gpu) or "")
    return known if isinstance(known, str) else None


def most_ranks(profiles: Iterable[Profile | None], changes: Iterable["WorkloadChange"] = ()) -> int:
    """Return the ranks of the largest traced job, as recorded or as a change asks. Return 0 if there is no trace."""
    if not (recorded := [profile.least_ranks for profile in profiles if profile]):
        return 0
    from aisim_gui.spec.system import MAX_GPUS  # a run on a chip starts sooner without the systems' models

    asked = (change.value for change in changes if change.key == "world_size")
    counts = [int(value) for value in asked if re.fullmatch("[0-9]{1,6}", value) and int(value) <= MAX_GPUS]
    return max(recorded + counts)


def profile_source_of(workload: Workload) -> ProfileSource | None:
    source = workload.source if isinstance(workload, SourcedWorkload) else None
    return source if isinstance(source, ProfileSource) else None
