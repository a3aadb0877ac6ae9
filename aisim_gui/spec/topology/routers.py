"""The keys of a topology that choose the engine, and describe the packet engine's routers and their test traffic."""

from typing import Annotated, Literal, cast, get_args

from pydantic import BeforeValidator

from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.core.units import Quantity
from aisim_gui.spec.core.validation import Spec
from aisim_gui.spec.topology.traffic import parse_pattern

MAX_VCS = 64
MAX_BUFFER_FLITS = 2**30
MAX_STAGE_CYCLES = 1000
MAX_RATE = 100

EngineName = Literal["flows", "packets"]
Allocator = Literal["input_first", "islip"]
VcCount = Annotated[int, Quantity(whole=True, positive=True, largest=MAX_VCS)]
BufferFlits = Annotated[int, Quantity(whole=True, positive=True, largest=MAX_BUFFER_FLITS)]
StageCycles = Annotated[int, Quantity(whole=True, largest=MAX_STAGE_CYCLES)]


class RouterSpec(Spec):
    """The keys of the `system` section that only the packet engine and `aisim load` read.

    None means a default that suits the chip.
    """

    flit_bytes: Annotated[int, Quantity("B", whole=True, positive=True, largest=2**30)] | None = None
    vcs: VcCount = 4
    buffer_flits: BufferFlits | None = None
    routing_cycles: StageCycles | None = None
    vc_alloc_cycles: StageCycles | None = None
    credit_delay_cycles: StageCycles = 0
    wait_for_tail_credit: bool = False
    share_odd_vc: bool = False
    vc_allocator: Allocator = "input_first"
    switch_allocator: Allocator = "input_first"
    seed: Annotated[int, Quantity(whole=True, largest=2**32 - 1)] = 1
    traffic: Annotated[str, BeforeValidator(lambda text: str(parse_pattern(text)))] | None = None
    traffic_rate: Annotated[float, BeforeValidator(Quantity(positive=True, largest=MAX_RATE))] | None = None

    def router_keys(self) -> "RouterSpec":
        """Return the keys of this class that were set, without those of a subclass."""
        given = {key: getattr(self, key) for key in RouterSpec.model_fields if key in self.model_fields_set}
        return DEFAULT_ROUTERS.model_copy(update=given)


DEFAULT_ROUTERS = RouterSpec.model_construct()


def checked_engine(name: object) -> EngineName:
    """Check an engine's name that a program gave. Raises InputError."""
    if name not in get_args(EngineName):
        cause = f"there is no engine {quoted(name)}; choose from {', '.join(get_args(EngineName))}"
        raise InputError(Problem("", 0, "engine", cause))
    return cast("EngineName", name)
