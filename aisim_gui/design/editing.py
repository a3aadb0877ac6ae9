"""Writing a `--set` change or an edit of the structure into a design's text, where a person would have typed it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from aisim_gui.design.chip import Chip
from aisim_gui.design.design import Design
from aisim_gui.design.edits import writing
from aisim_gui.design.edits.corrections import key_of
from aisim_gui.design.edits.operations import Edit
from aisim_gui.design.edits.source import CHANGES, Source, too_large
from aisim_gui.design.loading import InputFile
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.record import Changed, Record, entry_of
from aisim_gui.spec.files.documents import dump_yaml
from aisim_gui.spec.files.yaml_edits import NotInPlaceError, YamlText
from aisim_gui.spec.system import is_system_section
from aisim_gui.spec.topology.overrides import (
    ADD,
    PARAMETERS,
    POSITION,
    SHIFT,
    SIZE,
    SYSTEM,
    Change,
    is_of_physics,
    links_matching,
    nodes_matching,
    with_overrides,
    with_parameters,
)
from aisim_gui.spec.topology.topology import Link, Node, Topology, with_format


def edited(design: Design, changes: Iterable[str], built: Chip | None = None) -> Design:
    """Apply `--set` changes to a design. Raises InputError.

    A change to a named parameter, or to everything that one entry made, is written on that line. An added part gets an
    entry, and a removed part loses its entry. Other changes go under `changes`. If the text cannot be edited, as with
    an imported file, the change is held in the design's options. A named parameter's value is checked only when the
    design is built. Pass `built` to save building the design again.
    """
    for change in map(Change.parse, changes):
        if (change.target, change.key) == (SYSTEM, "engine"):  # the option would mask the change
            design = design.with_engine(None)
        found, overrides = design.parse(), design.options.overrides
        topology = built.topology if built and built.design == design else design.options.topology_of(found)
        # Try the change first, so that a bad one is never written into the text.
        if found.kind == "system":
            found.topology(design.options.gpus, (*overrides, str(change)))
        else:
            with_overrides(topology, with_parameters(found.document, [change])[1] if found.document else [change])
        try:
            # Overrides apply after the text, so they would undo a change in the text.
            if found.document is None or design.text is None or overrides:
                raise NotInPlaceError
            text = YamlText(design.text)
            if found.kind == "topology" and (rewired := _with_parts_changed(design, change)):
                design = design.with_text(rewired)
            elif found.kind == "topology":
                design = design.with_text(_in_topology(text, found.document, topology, change))
            elif is_system_section(change.target):
                design = design.with_text(text.with_value((change.target, change.key), _value(change)))
            else:
                raise NotInPlaceError
        except NotInPlaceError:
            design = design.with_overrides(str(change))
    return design


def reshaped(
    design: Design, edit: Edit, in_place: bool = False, built: Chip | None = None
) -> tuple[Design, tuple[str, ...]]:
    """Edit a design's structure. Return it, and the names of the parts that the edit made. Raises InputError.

    With `in_place`, every other part stays where it is drawn. Pass `built` to save laying the design out again.
    """
    file = str(design.path)
    built = built if built and built.design == design else None
    if cause := why_generated(built.input_file if built else design.parse()):
        raise InputError(Problem(file, 0, "", f"{cause}; convert it to aisim's format to edit them"))
    # Overrides apply after the text, so they move into the text first.
    design = edited(replace(design, options=replace(design.options, overrides=())), design.options.overrides)
    if design.text is None or design.options.overrides:
        raise InputError(Problem(file, 0, "", too_large()))
    floorplan = built.floorplan if built and built.design == design else None
    source, names = (edit.applied_in_place if in_place else edit.applied)(Source(design.text, file, floorplan))
    return design.with_text(source.text), names


def why_generated(found: InputFile) -> str:
    """Say why a chip's file has no entries for its parts. The answer is empty for a file in aisim's format."""
    if found.kind == "system":
        return "is a system, whose nodes and links aisim generates"
    return "is another tool's file, whose nodes and links aisim cannot write" if found.imported else ""


def converted_text(chip: Chip) -> str:
    """Return any chip as text in aisim's flat format, whose parts can be edited."""
    return dump_yaml(with_format(chip.topology.flat_form()))


def _with_parts_changed(design: Design, change: Change) -> str | None:
    """Write a change that adds or removes parts. Return None for any other change."""
    if not change.target.startswith(ADD) and change.key != "removed":
        return None
    source = Source(design.text or "", str(design.path))
    old, new = source.topology, with_overrides(source.topology, [change])
    if len(new.nodes) > len(old.nodes) or len(new.links) > len(old.links):
        return writing.with_parts(source, [*new.nodes.values()][len(old.nodes) :], new.links[len(old.links) :]).text
    if change.key != "removed":
        return None
    kept = set(map(key_of, new.links))
    links = [link for link in old.links if key_of(link) not in kept]
    return writing.without_parts(source, old.nodes.keys() - new.nodes.keys(), links).text


def _in_topology(text: YamlText, document: Record, topology: Topology, change: Change) -> str:
    same, sets_value = f"{change.target}:{change.key}=", change.key not in ("failed", SHIFT)
    with suppress(NotInPlaceError):
        is_memory = change.target in topology.memories
        is_parameter = change.target == PARAMETERS and PARAMETERS not in topology.nodes
        if is_memory or is_parameter or is_of_physics(change, topology):
            if not any(each.target == change.target for each in map(Change.parse, document.get(CHANGES) or ())):
                return text.with_value((*["memories"] * is_memory, change.target, change.key), _value(change))
        elif sets_value and change.key not in (POSITION, SIZE):
            return text.with_value_in_entry(_whole_entry(topology, change).line, change.key, _value(change))
    return text.with_item(CHANGES, str(change), same if sets_value else None)


def _whole_entry(topology: Topology, change: Change) -> Record:
    """Return the entry that made exactly the parts which the change matches. Raises NotInPlaceError otherwise."""
    every: Iterable[Node | Link]
    chosen: list[Node | Link]
    if "->" in change.target:
        every, chosen = topology.links, [topology.links[index] for index in links_matching(topology, change.target)]
    else:
        every, chosen = topology.nodes.values(), [topology.nodes[at] for at in nodes_matching(topology, change.target)]
    entry = entry_of(chosen[0].written)
    made = [part for part in every if entry_of(part.written) is entry]
    if made != chosen or any(
        isinstance(part.written, Changed) and change.key in part.written.overridden for part in made
    ):
        raise NotInPlaceError
    return entry


def _value(change: Change) -> str:
    return "null" if change.written[change.key] is None else change.value
