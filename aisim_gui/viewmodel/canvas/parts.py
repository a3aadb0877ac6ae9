"""The palette's parts on a given chip: the file's templates, and the size at which a new part is drawn."""

from contextlib import suppress
from functools import lru_cache

import numpy as np

from aisim_gui.design.chip import Chip
from aisim_gui.design.edits.frame import sizes_of
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.layout.floorplan import Floorplan
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.viewmodel.canvas.tools import Part

_MAX_SAMPLED_NODES = 2000
_SIZE_BESIDE_GROUPS = (0.95, 0.5)  # as shares of the groups' shorter side
# A template is laid out on the GUI thread, to show its outline under the pointer.
_MAX_MEASURED_NODES = 5000


def templates_of(chip: Chip) -> tuple[str, ...]:
    design = chip.design
    if chip.system is not None or chip.input_file.imported or b"templates" not in design.content:
        return ()
    return _templates_in(design.text or "")


def size_of(chip: Chip, part: Part, group: int) -> Floats:
    """Return the width and height of a new part in a group, in floorplan units. A node is as large as its peers."""
    plan = chip.floorplan
    if part.is_template:
        return _template_size(chip, part.name)
    siblings = (children := plan.children(group))[plan.place[children] >= 0]
    peers = plan.block_of_node[np.array(chip.fabric.nodes_of_kind.get(part.name, ()), dtype=np.int64)]
    if not len(siblings):  # a node of the usual size would be a speck beside groups
        return np.asarray(np.multiply(_SIZE_BESIDE_GROUPS, np.median(sizes_of(plan.boxes[children]).min(axis=1))))
    blocks = local if len(local := peers[plan.parent[peers] == group]) else siblings
    sizes = sizes_of(plan.boxes[blocks[:_MAX_SAMPLED_NODES]])
    size: Floats = sizes[np.argsort(sizes.prod(axis=1))[len(sizes) // 2]]
    return size


@lru_cache(1)
def _templates_in(text: str) -> tuple[str, ...]:
    templates = parse_document(text, "").get("templates") if text else None
    return tuple(templates) if isinstance(templates, dict) else ()


def _template_size(chip: Chip, template: str) -> Floats:
    from aisim_gui.design.edits.source import Source

    plan = chip.floorplan
    with suppress(InputError):  # an unused template may have a mistake, which the drop reports
        source = Source(chip.design.text or "", str(chip.path))
        for entry in source.entries:
            for copy in entry.copies if entry.template == template and "with" not in entry.written else ():
                if copy.name in plan.group_named:
                    return sizes_of(plan.boxes[plan.group_named[copy.name]])
        if len((alone := source.with_nodes({"_": {"template": template}})).nodes) <= _MAX_MEASURED_NODES:
            own = Floorplan(Fabric(alone))
            return sizes_of(own.boxes[own.group_named["_"]])
    return sizes_of(plan.boxes[1])
