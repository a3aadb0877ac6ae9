"""The inspector's rows that say which figures are sourced, fitted or assumed."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from aisim_gui.design.chip import Chip
from aisim_gui.design.parameter_sources import MARKS, Source, parameter_sources
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.topology.parameter_text import format_parameter
from aisim_gui.viewmodel.inspector.facts import Fact


def with_sources(chip: Chip, written: Record, facts: list[Fact]) -> tuple[list[Fact], list[Fact]]:
    """Mark each of a part's figures as its least certain parameter is marked. Also return a row for each parameter."""
    sources, values = parameter_sources(chip) if "$" in str(written) else {}, dict(chip.topology.parameters)

    def marked(fact: Fact) -> Fact:
        marks = [source.mark for source in _used_in(written.get(fact.key or ""), sources).values()]
        line = written.line_of(fact.key or "")
        return replace(fact, origin=f"{max(marks, key=MARKS.index)}, line\N{NO-BREAK SPACE}{line}") if marks else fact

    used = _used_in(written, sources)
    return list(map(marked, facts)), [
        Fact(name, format_parameter(values[name]), remark=str(used[name])) for name in used
    ]


def source_counts(chip: Chip) -> list[Fact]:
    counts = Counter(source.mark for source in parameter_sources(chip).values())
    return [Fact(mark.capitalize(), str(counts[mark])) for mark in MARKS if counts[mark]]


def _used_in(written: object, sources: Mapping[str, Source]) -> dict[str, Source]:
    return {name: sources[name] for name in re.findall(r"\$(\w+)", str(written)) if name in sources}
