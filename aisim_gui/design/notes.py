"""Warnings about files that opened without an error."""

from pathlib import Path

from aisim_gui.design.loading import InputFile
from aisim_gui.design.options import Options
from aisim_gui.design.workload_source import file_source_of
from aisim_gui.spec.workload.workload import Workload


def chip_notes(found: InputFile, options: Options) -> list[str]:
    """List a system's keys that look misspelt, or what an importer left out or assumed."""
    if system := options.system_of(found):
        return list(system.doubts)
    return [f"{found.path.name}: {remark}" for remark in found.imported.remarks] if found.imported else []


def workload_notes(workload: Workload) -> list[str]:
    """List the rows or events of the workload's file that were skipped."""
    capture = source.capture if (source := file_source_of(workload)) else None
    return [f"{Path(capture.file).name}: {note}" for note in capture.notes] if capture else list(workload.notes)
