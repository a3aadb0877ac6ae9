"""The workload entry that replays a profiler trace, and the transactions that it expands into."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Literal, Protocol

from pydantic import BeforeValidator

from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Count, Quantity
from aisim_gui.spec.core.validation import Name
from aisim_gui.spec.profile import Profile
from aisim_gui.spec.workload.replay_keys import MAX_SCALE
from aisim_gui.spec.workload.requests import Request, Scheduled

Scale = Annotated[float, BeforeValidator(Quantity(largest=MAX_SCALE))]


class Replay(Scheduled):
    """How to replay the trace. The scales multiply the times of kernels, of the host, and of unexplained gaps."""

    type: Literal["trace"] = "trace"
    recorded: bool = False
    kernel_scale: Scale = 1.0
    host_scale: Scale = 1.0
    gap_scale: Scale = 1.0
    world_size: Count | None = None
    recorded_on: Name | None = None


class Origin(IntEnum):
    """Where an operation's time comes from."""

    RECORDED = 0
    NO_SIZE = 1
    PAGEABLE = 2
    SIMULATED = 3
    TABLES = 4
    ROOFLINE = 5
    PEAK_FLOPS = 6
    MEMORY_BANDWIDTH = 7


ORIGIN_TEXT = {
    Origin.RECORDED: "recorded",
    Origin.NO_SIZE: "recorded, size unknown",
    Origin.PAGEABLE: "recorded, pageable",
    Origin.SIMULATED: "simulated",
    Origin.TABLES: "repriced by GEMM tables",
    Origin.ROOFLINE: "repriced by roofline",
    Origin.PEAK_FLOPS: "scaled by peak FLOPS",
    Origin.MEMORY_BANDWIDTH: "scaled by memory bandwidth",
}


@dataclass(frozen=True)
class Replayed:
    """A profile's operations on a chip, row for row. They are the transactions from `first` on.

    An operation takes `duration_ns` at `node`. If that time is NaN, it is a transfer or a collective for the engine to
    time. `notes` say what was assumed for this chip.
    """

    profile: Profile
    settings: Replay
    node: Ints
    duration_ns: Floats
    origin: Ints
    notes: tuple[str, ...]
    first: int = 0

    @property
    def rows(self) -> slice:
        return slice(self.first, self.first + len(self.profile))

    def source_text(self, origin: int, is_kernel: bool) -> str:
        scale = self.settings.kernel_scale
        return ORIGIN_TEXT[Origin(origin)] + (f" × {scale:g}" if is_kernel and scale != 1 else "")


@dataclass(frozen=True)
class Expansion:
    """The columns that a `Demand` needs for a replay. `request` describes a transfer or a collective by its row."""

    replayed: Replayed
    ids: list[str]
    types: list[str]
    delay_ns: Floats
    src: Ints
    dst: Ints
    request: Callable[[int], Request]


class Replayer(Protocol):
    """A profile that is bound to a chip."""

    def expand(self, settings: Replay, written: Record) -> Expansion:
        """Raises InputError, at `written`, if the job does not fit the chip."""
