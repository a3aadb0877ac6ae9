"""Writing a `--set` change into a design's text, where a person would have typed it."""

from collections.abc import Iterable
from contextlib import suppress

from aisim_gui.design.chip import Chip
from aisim_gui.design.design import Design
from aisim_gui.spec.core.record import Changed, Record, entry_of
from aisim_gui.spec.files.yaml_edits import NotInPlaceError, YamlText
from aisim_gui.spec.system import is_system_section
from aisim_gui.spec.topology.overrides import (
    ADD,
    PARAMETERS,
    Change,
    is_of_physics,
    links_matching,
    nodes_matching,
    with_overrides,
    with_parameters,
)
from aisim_gui.spec.topology.topology import Link, Node, Topology

_CHANGES = "changes"


def edited(design: Design, changes: Iterable[str], built: Chip | None = None) -> Design:
    """Apply `--set` changes to a design. Raises InputError.

    A change to a named parameter, or to everything that one entry made, is written on that line. Other changes go under
    `changes`. If the text cannot be edited, as with an imported file, the change is held in the design's options. A
    named parameter's value is checked only when the design is built. Pass `built` to save building the design again.
    """
    for change in map(Change.parse, changes):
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
            if found.kind == "topology":
                design = design.with_text(_in_topology(text, found.document, topology, change))
            elif is_system_section(change.target):
                design = design.with_text(text.with_value((change.target, change.key), _value(change)))
            else:
                raise NotInPlaceError
        except NotInPlaceError:
            design = design.with_overrides(str(change))
    return design


def _in_topology(text: YamlText, document: Record, topology: Topology, change: Change) -> str:
    same, sets_value = f"{change.target}:{change.key}=", change.key not in ("failed", "removed")
    sets_value &= not change.target.startswith(ADD)
    with suppress(NotInPlaceError):
        if is_of_physics(change, topology) or (change.target == PARAMETERS and PARAMETERS not in topology.nodes):
            if not any(each.target == change.target for each in map(Change.parse, document.get(_CHANGES) or ())):
                return text.with_value((change.target, change.key), _value(change))
        elif sets_value:
            return text.with_value_in_entry(_whole_entry(topology, change).line, change.key, _value(change))
    return text.with_item(_CHANGES, str(change), same if sets_value else None)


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
