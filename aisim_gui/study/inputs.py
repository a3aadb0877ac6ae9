"""Adding, opening, renaming and removing a study's designs and workloads."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aisim_gui.design.design import Design
from aisim_gui.design.workload_source import FileSource, as_new_opening
from aisim_gui.events import Event
from aisim_gui.llm.file_workload import workload_of_file
from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.files.yaml_edits import NotInPlaceError, YamlText
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.document.document import Document
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.named_inputs import InputKind, NamedInputs, Note
from aisim_gui.study.open_workload import OpenWorkload

MAX_NAME_LENGTH = 80


class StudyInputs:
    """The designs and workloads by name. They always include the open pair, as edited.

    Every method but `open` makes one undo step. A bad name raises InputError. `leaving` fires before another pair may
    open, so that an editor can hand over what is still being typed.
    """

    def __init__(self, document: Document, files: FileStore) -> None:
        self.changed, self.leaving = Event(), Event()
        self.workload_for: Callable[[str], str | None] = lambda _: None  # the workload that opens with a design
        self._document, self._files = document, files
        for event in (document.design_changed, document.workload_changed, document.named_changed):
            event.connect(self.changed.announce)

    @property
    def designs(self) -> Mapping[str, Design]:
        return self._document.listed.designs

    @property
    def workloads(self) -> Mapping[str, Workload]:
        return {name: draft.workload for name, draft in self._document.listed.workloads.items()}

    @property
    def design_name(self) -> str:
        return self._document.listed.design_name

    @property
    def workload_name(self) -> str:
        return self._document.listed.workload_name

    def notes_on(self, design: str, workload: str) -> tuple[Note, ...]:
        return self._document.named.notes_on(design, workload)

    def open(self, design: str | None = None, workload: str | None = None) -> None:
        named = self._finish_edits()
        if design is not None and workload is None:
            workload = self.workload_for(_known(named, "design", design))
        pair = _known(named, "design", design), _known(named, "workload", workload)
        if pair != (named.design_name, named.workload_name):
            self._document.set_named(replace(named, design_name=pair[0], workload_name=pair[1]), is_edit=False)

    def new_design(self, name: str, text: str, starter_workload_text: str | None = None) -> None:
        """Add a topology and open it. It takes the place of a bundled example that the user has only looked at.

        The starter workload is added only if the study has no workload of the user's own.
        """
        named, files = self._finish_edits(), self._files
        if not (self._document.named or files.study_path or files.unsaved.is_recovered):
            if not files.unsaved.design and (design := self._document.design) and files.tracker.is_bundled(design.path):
                named = replace(named, designs={})
            draft = self._document.draft
            is_example = not draft.unsaved and not files.tracker.is_users_file(draft.path)
            if is_example and not (named.designs and draft.workload.entries):
                named = replace(named, workloads={})
        if not named.workloads:
            starter = _workload_from(starter_workload_text, "workload")
            named = named.with_workload(starter.name, OpenWorkload(starter))
        name = named.unused_name("design", _checked(name))
        design = self._own_design(name, text.encode()).with_engine(self._document.chosen_engine)
        self._document.set_named(named.with_design(name, design))

    def new_workload(self, name: str, text: str | None = None) -> None:
        """Add a workload and open it. Without `text` it is empty."""
        named = self._finish_edits()
        name = named.unused_name("workload", _checked(name))
        self._document.set_named(named.with_workload(name, OpenWorkload(_workload_from(text, name)).called(name)))

    def duplicate(self, kind: InputKind, original: str | None = None, name: str | None = None) -> None:
        """Add a copy of an entry, by default of the open one, and open it."""
        named = self._finish_edits()
        original = _known(named, kind, original)
        name = named.unused_name(kind, _checked(name or re.sub(r"(?<=\S) \d+$", "", original)))
        if kind == "workload":
            copy = OpenWorkload(as_new_opening(named.workloads[original].workload))
            self._document.set_named(named.with_workload(name, copy.called(name)))
            return
        self._document.set_named(named.with_design(name, self._own_copy(named.designs[original], name)))

    def rename(self, kind: InputKind, old: str, new: str) -> None:
        named = self._finish_edits()
        if (new := _checked(new)) == _known(named, kind, old):
            return
        named = named.renamed(kind, old, self.free_name(kind, new))
        if kind == "workload":
            named = replace(named, workloads={**named.workloads, new: named.workloads[new].called(new)})
        elif self._files.tracker.is_temporary(named.designs[new].path):  # a user's own file is left as it is
            named = replace(named, designs={**named.designs, new: self._own_copy(named.designs[new], new)})
        self._document.set_named(named)

    def remove(self, kind: InputKind, name: str) -> None:
        named = self._finish_edits()
        if list(named.of_kind(kind)) == [_known(named, kind, name)]:
            raise InputError(Problem("", 0, "", f"a study needs a {kind}; add another before you remove this one"))
        self._document.set_named(named.without(kind, name))

    def free_name(self, kind: InputKind, name: str) -> str:
        """Return the name without stray spaces, if no entry has it."""
        if (name := _checked(name)) in self._document.listed.of_kind(kind):
            raise InputError(Problem("", 0, "", f"a {kind} is already called {quoted(name)}; choose another name"))
        return name

    def _finish_edits(self) -> NamedInputs:
        self._document.finish_changes()
        self.leaving.announce()
        return self._document.listed

    def _own_copy(self, design: Design, name: str) -> Design:
        """Copy a design under a name, which its file takes too."""
        if not _is_topology_text(design):  # a system or an import needs the files beside it, so it keeps its path
            return design
        return replace(self._own_design(name, design.content, design.path.suffix), options=design.options)

    def _own_design(self, name: str, content: bytes, suffix: str = ".yaml") -> Design:
        """Make a design whose file belongs to the study."""
        design = _with_name_key(Design(Path(_file_stem(name) + suffix), content), name)
        return replace(design, path=self._files.tracker.temporary_file(design.path.name, design.content))


def _checked(name: str) -> str:
    name = " ".join(name.split())
    if not name or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(Problem("", 0, "", f"a name needs 1 to {MAX_NAME_LENGTH} printable characters"))
    return name


def _known(named: NamedInputs, kind: InputKind, name: str | None) -> str:
    """Return `name`, or the open entry's name if it is None."""
    if name is not None and name not in named.of_kind(kind):
        cause = f"no {kind} is called {quoted(name)}" + suggestion(name, named.of_kind(kind))
        raise InputError(Problem("", 0, "", cause))
    return named.open_name(kind) if name is None else name


def _file_stem(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:40].strip("_") or "untitled"


def _is_topology_text(design: Design) -> bool:
    with suppress(InputError):
        found = design.parse()
        return found.kind == "topology" and not found.imported and design.text is not None
    return False


def _with_name_key(design: Design, name: str) -> Design:
    """Write the name into a topology's text, so that titles and exports show it."""
    with suppress(NotInPlaceError):
        if design.text and _is_topology_text(design):
            return design.with_text(YamlText(design.text).with_leading_value("name", name))
    return design


def _workload_from(text: str | None, name: str) -> Workload:
    if text is None:
        return Workload(name)
    path, content = Path(f"{_file_stem(name)}.yaml"), text.encode()
    return workload_of_file(load_workload(path, content=content), FileSource(path, content))
