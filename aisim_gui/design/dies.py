"""The topology of the inside of a GPU, which a `die` key names."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import record_in
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.files.writing import as_unzipped
from aisim_gui.spec.topology.topology import Topology, matching

if TYPE_CHECKING:
    from aisim_gui.design.chip import Chip
    from aisim_gui.spec.system import System

# In an unpacked study, this file lies beside a design. It maps each of the design's `die` keys to the stored copy.
STORED_DIES = "aisim-dies.json"
_DIE_KEY, _DIE_OVERRIDE = re.compile(rb"\bdie[\"']?\s*:"), re.compile(r":\s*die\s*=(.+)")


def die_of_system(system: "System") -> Path | None:
    """Find the file of a system's die, or None if the system names no die. Raises InputError if the file is missing."""
    return _located(system.gpu.die, system.path, record_in(system.written, "gpu")) if system.gpu.die else None


def system_with_die(name: str) -> "System | None":
    """Find the bundled system whose GPU is the die of this name."""
    from aisim_gui.spec.system import load_system

    return next((system for system in map(load_system, bundled("system").values()) if system.gpu.die == name), None)


def die_of_node(topology: Topology, path: Path, gpu: str | None = None) -> Path:
    """Find the file of a GPU's die, in the topology that was read from `path`. Raises InputError.

    `gpu` is an id or a glob, of which the first match with a die counts. The default is any node.
    """
    ids = matching(gpu or "*", topology.nodes)
    if gpu and not ids:
        cause = f"{topology.name} has no node {quoted(gpu)}" + suggestion(gpu, topology.nodes)
        raise InputError(Problem(str(path), 0, "", cause))
    for node in map(topology.nodes.__getitem__, ids):
        if node.spec.die:
            return _located(node.spec.die, path, node.written)
    lack = f"{quoted(gpu)} has no die" if gpu and len(ids) == 1 else "no node has a die"
    raise InputError(Problem(str(path), 0, "", f"{lack}; give a gpu the key die, such as die: h100_die"))


def die_at(chip: "Chip | None", place: int | None) -> str | None:
    """Return the `die` key of the node at a place. A link has none."""
    return chip.fabric.nodes[place].spec.die if chip and place is not None and chip.fabric.is_node(place) else None


def die_files(path: Path, content: bytes, overrides: Iterable[str] = ()) -> dict[str, Path]:
    """Find the user's own dies that a topology or a system names, by the value of their `die` key."""
    names = (*_die_names(content), *(found[1].strip() for found in map(_DIE_OVERRIDE.search, overrides) if found))
    return {die: file for die in names if (file := _own_file(die, path))}


@lru_cache(16)  # the recovery copy asks again after every edit
def _die_names(content: bytes) -> tuple[str, ...]:
    def names_in(tree: object) -> Iterator[str]:
        if isinstance(tree, dict) and isinstance(tree.get("die"), str):
            yield tree["die"]
        for branch in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
            yield from names_in(branch)

    with suppress(InputError):
        return tuple(set(names_in(parse_document(content, "")))) if _DIE_KEY.search(content) else ()
    return ()


def _own_file(die: str, named_in: Path) -> Path | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads((named_in.parent / STORED_DIES).read_bytes())[die]
        return Path(os.path.normpath(named_in.parent / as_unzipped(stored)))
    with suppress(OSError, RuntimeError, ValueError):  # the name may be no valid path
        if (path := named_in.parent / Path(die).expanduser()).is_file():
            return path
    return None


def _located(die: str, named_in: Path, written: Record) -> Path:
    """Try a study's copy, then a file beside the one that names the die, and then a bundled topology."""
    if path := _own_file(die, named_in):
        return path
    names = bundled("topology")
    if die.lower() not in names:
        cause = f"{quoted(die)} is neither a bundled topology nor a file in {named_in.parent}"
        raise written.error("die", cause + (suggestion(die, names) or "; name one of those"))
    return names[die.lower()]
