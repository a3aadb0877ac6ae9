"""The inspector's rows that say which figures are sourced, fitted or assumed."""

import re
from collections import Counter

from aisim_gui.design.chip import Chip
from aisim_gui.design.parameter_sources import MARKS, parameter_sources
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.topology.parameter_text import format_parameter
from aisim_gui.viewmodel.inspector.facts import Fact


def source_facts(chip: Chip, written: Record) -> list[Fact]:
    """List the marked parameters that a node's or a link's entry uses."""
    used = dict.fromkeys(re.findall(r"\$(\w+)", str(written)))
    sources, values = parameter_sources(chip) if used else {}, dict(chip.topology.parameters)
    return [
        Fact(name, format_parameter(values[name]), source.mark, remark=source.remark)
        for name in used
        if (source := sources.get(name))
    ]


def source_counts(chip: Chip) -> list[Fact]:
    counts = Counter(source.mark for source in parameter_sources(chip).values())
    return [Fact(mark.capitalize(), str(counts[mark])) for mark in MARKS if counts[mark]]
