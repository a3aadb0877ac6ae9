"""A session builds and connects the parts that hold what a user has open."""

from aisim_gui.study.chip_editor import ChipEditor
from aisim_gui.study.die_visits import DieVisits
from aisim_gui.study.document.document import Document
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.notes import Notes
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.store import RunStore
from aisim_gui.study.selection import Selection
from aisim_gui.study.selection_sync import SelectionSync
from aisim_gui.workers.runner import Runner


class Session:
    """Each part uses only the parts built before it, and only a part changes its own fields."""

    def __init__(self, runner: Runner, closed_loop: bool = False) -> None:
        self.jobs = Jobs(runner)
        self.document = Document(self.jobs, closed_loop)
        self.runs = RunController(self.jobs, self.document)
        self.results = RunStore(self.jobs, self.document, self.runs)
        self.files = FileStore(self.jobs, self.document, self.runs, self.results)
        self.inputs = StudyInputs(self.document, self.files)
        self.dies = DieVisits(self.document, self.files, self.inputs)
        self.notes = Notes(self.document)
        self.selection = Selection()
        SelectionSync(self.selection, self.document, self.runs)
        self.editor = ChipEditor(self.jobs, self.document, self.runs, self.inputs, self.selection)
