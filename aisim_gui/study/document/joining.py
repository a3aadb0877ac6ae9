"""Adding files that were just read to a study's named designs and workloads."""

from dataclasses import replace

from aisim_gui.study.document.opening import Loaded
from aisim_gui.study.named_inputs import NamedInputs
from aisim_gui.study.open_workload import OpenWorkload


def joined(named: NamedInputs, loaded: Loaded) -> tuple[NamedInputs, Loaded]:
    """Add each chip and workload under its file's name, and give `loaded` the workload as the study has it.

    A file that the study already holds unchanged is opened, and not added again.
    """
    chip = loaded.chip if loaded.is_other_chip else None
    for design in (*loaded.earlier_designs, *([chip.design] if chip else ())):
        same = (name for name, held in named.designs.items() if held == design)
        named = named.with_design(next(same, named.unused_name("design", design.path.stem)), design)
    for draft in (*loaded.earlier_drafts, *([loaded.draft] if loaded.draft else ())):
        same = (name for name, held in named.workloads.items() if _is_same_file(held, draft))
        name = next(same, named.unused_name("workload", draft.workload.name))
        named = named.with_workload(name, named.workloads.get(name) or draft.called(name))
    return named, replace(loaded, draft=loaded.draft and named.workloads[named.workload_name])


def _is_same_file(held: OpenWorkload, draft: OpenWorkload) -> bool:
    if held.path is None or held.path != draft.path or held.file is None or draft.file is None:
        return False
    return held.file.content == draft.file.content and not replace(held, in_study=None).unsaved
