"""Migrations for studies that aisim 0.1.0 stored."""

from contextlib import suppress
from dataclasses import replace

import yaml

from aisim_gui.design.chip import Chip
from aisim_gui.design.open_system import OpenSystem
from aisim_gui.design.workload_source import fitted
from aisim_gui.experiments.operator_query import OperatorQuery
from aisim_gui.llm.saved_step import edits_between
from aisim_gui.llm.step_run import StepRun
from aisim_gui.llm.step_source import SourcedStep, StepSource
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.text import decode_text, encode_like
from aisim_gui.spec.step_settings import GraphSettings
from aisim_gui.spec.system import with_system_overrides
from aisim_gui.spec.workload.workload import Workload


def with_blanks_as_null(content: bytes, file: str) -> bytes:
    """Replace blank YAML values with `null`. They meant that in 0.1.0, and are an error now."""
    with suppress(InputError, yaml.YAMLError):  # a file with a mistake is left unchanged
        lines = (text := decode_text(content, file).replace("\r\n", "\n")).splitlines(keepends=True)
        events = (event for event in yaml.parse(text, yaml.CSafeLoader) if isinstance(event, yaml.ScalarEvent))
        if marks := [event.start_mark for event in events if not (event.value or event.style)]:
            for mark in filter(None, reversed(marks)):
                line = lines[mark.line] if mark.line < len(lines) else ""
                lines[mark.line : mark.line + 1] = [f"{line[: mark.column].rstrip()} null{line[mark.column :]}"]
            return encode_like("".join(lines), content)
    return content


def without_the_chips_edits(question: OperatorQuery, chip: Chip) -> OperatorQuery:
    """Remove the query's copy of the open system's edits. The query now follows the chip instead."""
    if question.system != chip.path or (own := OpenSystem.of(chip)) is None:
        return question
    with suppress(InputError):
        system = own.read()
        changed = ((each, with_system_overrides(system, [each])) for each in question.overrides)
        further = tuple(each for each, other in changed if (other.gpu, other.node) != (system.gpu, system.node))
        return replace(question, overrides=further)
    return question


def with_step_source(stored: SourcedStep, question: OperatorQuery, chip: Chip) -> Workload:
    """Give a source to a step that 0.1.0 stored only as transactions, by pricing the study's query again.

    The user's edits are kept. If the query no longer describes this step, the step stays as stored. So does a step on
    PEs, whose launches were not tiled.
    """
    is_overlapped = any(name.startswith("b.") for operator in stored.step.operators for name in operator.ids)
    settings = GraphSettings(
        phase="decode" if stored.step.title.endswith("decode") else "prefill", overlap=is_overlapped
    )
    try:
        is_own_system = chip.system is not None and question.system == chip.path
        source = StepSource(question.request(), settings, stored.step.background, is_own_system)
        fresh = replace(source.build(chip), opening=stored.opening)
        if fresh.step.is_on_die or _shape(fresh.step) != _shape(stored.step):
            return stored
        return fitted(replace(fresh, edits=edits_between(fresh, stored, lambda _: True), made_for=None), chip)
    except InputError:
        return stored


def _shape(step: StepRun) -> object:
    """Summarise a step. The speed of light of its GEMMs and attention identifies its batch, length and quant mode."""
    return step.title, [
        (each.name, each.count, each.runs, f"{each.sol_ms:.6g}" if each.name.endswith(("gemm", "attention")) else "")
        for each in step.operators
    ]
