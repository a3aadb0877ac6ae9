"""Opening the parts of a study that aisim 0.1.0 stored in another way."""

from contextlib import suppress
from dataclasses import replace

import yaml

from aisim_gui.design.chip import Chip
from aisim_gui.design.open_system import OpenSystem
from aisim_gui.design.workload_source import SourcedWorkload, StepSource, fitted
from aisim_gui.experiments.operator_query import OperatorQuery
from aisim_gui.llm.saved_step import edits_between
from aisim_gui.llm.step_run import StepRun
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.text import decode_text, encode_like
from aisim_gui.spec.step_settings import GraphSettings
from aisim_gui.spec.system import with_figures
from aisim_gui.spec.workload.workload import Workload


def with_blanks_as_null(content: bytes, file: str) -> bytes:
    """A blank figure is an error now, and meant `null` when the chip was stored."""
    with suppress(InputError, yaml.YAMLError):  # one that was stored with a mistake stays as it is
        lines = (text := decode_text(content, file).replace("\r\n", "\n")).splitlines(keepends=True)
        events = (event for event in yaml.parse(text, yaml.CSafeLoader) if isinstance(event, yaml.ScalarEvent))
        if marks := [event.start_mark for event in events if not (event.value or event.style)]:
            for mark in filter(None, reversed(marks)):
                line = lines[mark.line] if mark.line < len(lines) else ""
                lines[mark.line : mark.line + 1] = [f"{line[: mark.column].rstrip()} null{line[mark.column :]}"]
            return encode_like("".join(lines), content)
    return content


def without_the_chips_edits(question: OperatorQuery, chip: Chip) -> OperatorQuery:
    """The question held a copy of the open system's edits, which would outlast them. It now follows the chip."""
    if question.system != chip.path or (own := OpenSystem.of(chip)) is None:
        return question
    with suppress(InputError):
        system = own.read()
        changed = ((each, with_figures(system, [each])) for each in question.overrides)
        further = tuple(each for each, other in changed if (other.gpu, other.node) != (system.gpu, system.node))
        return replace(question, overrides=further)
    return question


def with_step_source(stored: SourcedWorkload, question: OperatorQuery, chip: Chip) -> Workload:
    """Price a step that was stored as its transactions alone again, from the study's question. Its edits stay.

    The step stays as stored if the question no longer asks for it.
    """
    assert stored.step
    is_overlapped = any(name.startswith("b.") for operator in stored.step.operators for name in operator.ids)
    settings = GraphSettings(
        phase="decode" if stored.step.title.endswith("decode") else "prefill", overlap=is_overlapped
    )
    try:
        is_own_system = chip.system is not None and question.system == chip.path
        source = StepSource(question.request(), settings, stored.step.background, is_own_system)
        fresh = fitted(SourcedWorkload(source=source, opening=stored.opening), chip)
        assert isinstance(fresh, SourcedWorkload) and fresh.step
        if _shape(fresh.step) != _shape(stored.step):
            return stored
        return fitted(replace(fresh, edits=edits_between(fresh, stored, lambda _: True), made_for=None), chip)
    except InputError:
        return stored


def _shape(step: StepRun) -> object:
    """A GEMM's or attention's speed of light tells one batch, length and quant mode from another."""
    return step.title, [
        (each.name, each.count, each.runs, f"{each.sol_ms:.6g}" if each.name.endswith(("gemm", "attention")) else "")
        for each in step.operators
    ]
