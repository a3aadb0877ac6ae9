"""Writing a change into a design, where a person would have written it."""

from collections.abc import Iterable
from contextlib import suppress

from aisim_gui.design.chip import Chip
from aisim_gui.design.design import Design
from aisim_gui.spec.core.record import Changed, Record, entry_of
from aisim_gui.spec.files.yaml_edits import NotInPlaceError, YamlText
from aisim_gui.spec.system import is_figure_of_system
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
    """A parameter, or a figure of all that an entry made, changes on its own line. Others go under `changes`.

    Where the file cannot say it, as another tool's cannot, it is kept beside the file. Raises InputError,
    though a parameter's value is judged only when the result is built. A chip that was `built` from the design
    spares building that again.
    """
    for change in map(Change.parse, changes):
        found, overrides = design.found(), design.options.overrides
        topology = built.topology if built and built.design == design else design.options.topology_of(found)
        # It is tried first, or it would stay, as a mistake in the file.
        if found.kind == "system":
            found.topology(design.options.gpus, (*overrides, str(change)))
        else:
            with_overrides(topology, with_parameters(found.document, [change])[1] if found.document else [change])
        try:
            # What is beside the file comes after it, and would undo a change in it.
            if found.document is None or design.text is None or overrides:
                raise NotInPlaceError
            text = YamlText(design.text)
            if found.kind == "topology":
                design = design.with_text(_in_topology(text, found.document, topology, change))
            elif is_figure_of_system(change.target):
                design = design.with_text(text.with_value((change.target, change.key), _value(change)))
            else:
                raise NotInPlaceError
        except NotInPlaceError:
            design = design.with_overrides(str(change))
    return design


def _in_topology(text: YamlText, document: Record, topology: Topology, change: Change) -> str:
    same, is_figure = f"{change.target}:{change.key}=", change.key not in ("failed", "removed")
    is_figure &= not change.target.startswith(ADD)
    with suppress(NotInPlaceError):
        if is_of_physics(change, topology) or (change.target == PARAMETERS and PARAMETERS not in topology.nodes):
            if not any(each.target == change.target for each in map(Change.parse, document.get(_CHANGES) or ())):
                return text.with_value((change.target, change.key), _value(change))
        elif is_figure:
            return text.with_value_in_entry(_whole_entry(topology, change).line, change.key, _value(change))
    return text.with_item(_CHANGES, str(change), same if is_figure else None)


def _whole_entry(topology: Topology, change: Change) -> Record:
    """The one entry that made what the change matches, and nothing else."""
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
