"""Reading a design's family and settings back from its text, so that another chip can be derived from it."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass

from aisim_gui.design.design import Design
from aisim_gui.design.families.catalogue import Family, family_named
from aisim_gui.design.families.settings import SETTINGS
from aisim_gui.design.families.writing import ORIGIN, chip_text
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import split_quantity
from aisim_gui.spec.core.validation import record_in, validate
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.hierarchy import Arrangement
from aisim_gui.spec.topology.overrides import Change, with_parameters
from aisim_gui.spec.topology.parameter_text import exact_text
from aisim_gui.spec.topology.parameters import Parameters, declared, substituted

_ORIGIN_LINE = re.compile(rf"^{ORIGIN} (\w+)(.*)", re.MULTILINE)
# In a file, a bare number is in its key's unit. For these settings, that is not the setting's own unit.
_FILE_UNITS = {"MiB": "B", "GiB": "B", "TFLOPS": "FLOPS"}


@dataclass(frozen=True)
class Origin:
    """The family that a design came from, and its settings now. A setting cannot express `has_other_edits`."""

    family: Family
    settings: dict[str, str]
    has_other_edits: bool


def origin_of(design: Design) -> Origin | None:
    """Return None if the design did not come from a family, or if its text is not valid."""
    if design.text is None or not (line := _ORIGIN_LINE.search(design.text)):
        return None
    try:
        family, document = family_named(line[1]), parse_document(design.text, str(design.path))
        changes = [Change.parse(str(each)) for each in (*(document.get("changes") or ()), *design.options.overrides)]
        document, others = with_parameters(document, changes)
        parameters = declared(record_in(document, "params"), {}, {})
        counts = _counts(record_in(document, "nodes"), parameters)
    except InputError:
        return None
    flags = {flag.replace("-", "_"): value for flag, value in re.findall(r"--([\w-]+)[ =](\S+)", line[2])}
    settings = {}
    for setting in family.settings:
        with suppress(KeyError, ValueError):
            value = _with_unit(setting.name, parameters) if setting.unit else (flags | counts)[setting.name]
            settings[setting.name] = setting.checked(value)
    return Origin(family, settings, bool(others) or not _is_as_written(document, family, settings))


def _with_unit(name: str, parameters: Parameters) -> str:
    number, unit = split_quantity(parameters[name])
    own = SETTINGS[name].unit
    return exact_text(f"{number} {unit or _FILE_UNITS.get(own, own)}")


def _counts(nodes: Record, parameters: Parameters) -> dict[str, str]:
    """Count the tiles and stacks that the file makes now, which may differ from its first line."""
    tiles = stacks = 0
    for name in nodes:
        written = record_in(nodes, name)
        repeats = written.holding(item for item in written.items() if item[0] in ("count", "grid"))
        instances = math.prod(validate(Arrangement, substituted(repeats, parameters)).shape or (1,))
        tiles += instances * (written.get("template") == "tile")
        stacks += instances * (written.get("kind") == "hbm")
    return {"tiles": str(tiles), "hbm_stacks": str(stacks)}


def _is_as_written(document: Record, family: Family, settings: dict[str, str]) -> bool:
    try:
        fresh = parse_document(chip_text(family, family.checked(settings)), "")
    except InputError:
        return False
    return all(document.get(key) == fresh[key] for key in ("system", "templates", "nodes", "links"))
