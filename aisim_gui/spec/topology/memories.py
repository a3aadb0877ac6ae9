"""Named groups of nodes: interleaved memories, and ports that share one controller."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from aisim_gui.spec.core.units import PacketBytes
from aisim_gui.spec.core.validation import Name, Spec

Globs = Annotated[
    tuple[Name, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value), Field(min_length=1)
]


class Controller(Spec):
    """Ports that take turns at one controller. The shares of their `bw_gbs` in use add up to at most 1."""

    among: Globs


class InterleavedMemory(Spec):
    """A memory whose bytes are dealt to its nodes in turn, a stripe at a time."""

    among: Globs
    stripe_bytes: PacketBytes


GROUP_SECTIONS: dict[str, type[Spec]] = {"memories": InterleavedMemory, "controllers": Controller}
