"""A sweep's inputs as bytes, for a machine that has none of the user's files."""

import pickle
from dataclasses import replace
from pathlib import Path

from aisim_gui.design.design import Design
from aisim_gui.design.options import Options
from aisim_gui.design.workload_source import step_of
from aisim_gui.experiments.sweeps.sweep_point import SweepInput
from aisim_gui.study.history import Revision

_NAME = Path("sweep.aisim")


def subject_bytes(subject: SweepInput) -> bytes:
    """A model step is priced again at each point, so its model and tables travel too, in a study."""
    if step_of(subject.workload) is None:
        # A system's file may omit figures that it has from its tables, which stay behind.
        system = Options().system_of(subject.found)
        return pickle.dumps(replace(subject, overrides=(*(system.inherited if system else ()), *subject.overrides)))
    from aisim_gui.study.storage.writer import Contents, study_bytes

    design = Design(subject.found.path, subject.found.content, Options(subject.gpus, subject.overrides))
    return pickle.dumps((study_bytes(Contents(Revision(design, subject.workload)), _NAME), subject.collectives))


def read_subject(content: bytes, room: Path) -> SweepInput:
    """Any files are unpacked in `room`. `content` must come from `subject_bytes`, since it is a pickle."""
    if isinstance(packed := pickle.loads(content), SweepInput):
        return packed
    from aisim_gui.study.storage.reader import read_study

    present = read_study(_NAME, room, packed[0]).present
    return replace(SweepInput.of(present.design, present.workload), collectives=packed[1])
