"""The open workload, and the file that it belongs to."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from aisim_gui.design.replay.source import profile_source_of
from aisim_gui.design.workload_source import FileSource, file_source_of, identity_of
from aisim_gui.formats.traces.capture import Capture
from aisim_gui.llm.step_run import StepRun
from aisim_gui.llm.step_source import step_of
from aisim_gui.spec.workload.workload import Workload


@dataclass(frozen=True)
class OpenWorkload:
    """The workload as edited, and its saved state.

    `on_disk` and `in_study` are the workload as last saved to its file and to a study. `own_file` is that file as last
    read or written, if it is not the workload's source.
    """

    workload: Workload
    path: Path | None = None
    on_disk: Workload | None = None
    in_study: Workload | None = None
    own_file: FileSource | None = field(default=None, repr=False)

    def called(self, name: str) -> "OpenWorkload":
        return self if name == self.workload.name else replace(self, workload=replace(self.workload, name=name))

    @property
    def file(self) -> FileSource | None:
        """The file whose comments and layout a save keeps."""
        return self.own_file or file_source_of(self.workload)

    @property
    def capture(self) -> Capture | None:
        """The recorded traffic, if the file is another tool's. Such a file is never overwritten."""
        return self.file.capture if self.file else None

    @property
    def is_trace(self) -> bool:
        """Whether the workload replays a profiler trace, which only a study can store."""
        return profile_source_of(self.workload) is not None

    @property
    def step(self) -> StepRun | None:
        return step_of(self.workload)

    @property
    def unsaved(self) -> bool:
        is_saved = identity_of(self.workload) in map(identity_of, (self.on_disk, self.in_study))
        return not is_saved and bool(self.workload.entries or self.path or self.in_study)
