"""The steps that make up a transaction: transfers and computations, in series and in parallel."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from aisim_gui.engine.kernel_trace import TiledKernel
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.router import Route
from aisim_gui.spec.core.columns import Floats, Ints


@dataclass(frozen=True, slots=True)
class Send:
    """One transfer.

    - `continues`: the first node's overhead has just been paid, and is not paid again.
    - `head_ns`: replaces the route's head time, and skips the slots on the route.
    - `wire_bytes`: the number of bytes that drain, if that is more than the payload.
    - `branches`: more places that carry the payload at the same rate.
    - `surcharges`: the extra bandwidth used per byte of payload, by place. At -1 the payload uses none.
    - `request_ns`: the zero-load time of the request, if this is the answer to a read.
    - `window`: the node whose `outstanding_bytes` the payload counts against, and the round trip in ns.
    - `pace`: a place that the payload keeps pace with, and the least time in which it therefore drains.
    - `reserves`: makes this the set-up of a multicast, which takes `head_ns`. It gives the time for which the source
      starts no other multicast on the route's first link, and the links that the set-up needs to itself.

    The route's `narrowest_gbs` includes the surcharges and the window.
    """

    route: Route
    nbytes: int
    role: str
    continues: bool = False
    head_ns: float | None = None
    wire_bytes: float | None = None
    branches: tuple[int, ...] = ()
    surcharges: tuple[tuple[int, float], ...] = ()
    request_ns: float | None = None
    window: tuple[int, float] | None = None
    pace: tuple[int, float] | None = None
    reserves: tuple[float, tuple[int, ...]] | None = None

    @property
    def drained_bytes(self) -> float:
        return self.nbytes if self.wire_bytes is None else self.wire_bytes

    @property
    def drain_ns(self) -> float:
        return self.drained_bytes / self.route.narrowest_gbs


@dataclass(frozen=True, slots=True)
class Compute:
    node: int
    compute_ns: float
    flops: float = 0.0


@dataclass(frozen=True, slots=True)
class Series:
    steps: tuple["Step", ...]


@dataclass(frozen=True, slots=True)
class Parallel:
    steps: tuple["Step", ...]


@dataclass(frozen=True, slots=True, eq=False)
class Branches:
    """The empty transfers that take a multicast's head to each target but the furthest, as columns.

    If `is_by_rule`, `head_ns` replaces the routes' head times, as it does in a `Send`.
    """

    routes: Routes
    narrowest_gbs: Floats
    head_ns: Floats
    is_by_rule: bool


@dataclass(frozen=True, slots=True)
class Fork:
    """A multicast's payload, in parallel with its branches. No branch has a slower head than the payload."""

    payload: Send
    branches: Branches


@dataclass(frozen=True, slots=True, eq=False)
class Schedule:
    """A graph of many tasks that share a few distinct steps.

    Task t performs `steps[step_of[t]]`, or is a join if `step_of[t]` is -1. Task `later[i]` starts after task
    `earlier[i]` has ended. An earlier task always has the lower number.
    """

    steps: tuple["Step", ...]
    step_of: Ints
    earlier: Ints
    later: Ints


@dataclass(frozen=True, slots=True)
class OnChannel:
    """A step that holds one of the channels of `node` from start to end, if the node has a channel limit.

    With its channel, it waits for the node to issue its command. The node issues no other for `issue_ns`.
    """

    node: int
    step: "Step"
    issue_ns: float = 0.0


@dataclass(frozen=True, slots=True)
class OnPe:
    """The part of a launch that one PE performs, or the part of a collective that one rank performs."""

    pe: str
    step: "Step"


Step = Send | Compute | Series | Parallel | Fork | Schedule | OnChannel | OnPe


@dataclass(frozen=True, slots=True)
class PlannedTransaction:
    """A transaction that is ready to run. `details` lists the planner's choices for it.

    `path` is its outbound route. If it is None, the trace uses the route of the transfer that ends last.
    """

    step: Step
    nbytes: int
    path: Route | None
    details: Mapping[str, str] | None = None
    kernels: tuple[TiledKernel, ...] = ()


def zero_load_ns(step: Step, head_ns: list[float]) -> float:
    """Return the step's time with no contention, which is that of its longest chain of transfers and computations."""
    match step:
        case Send():
            if step.head_ns is not None:
                return step.head_ns + step.drain_ns
            unpaid_ns = head_ns[step.route.places[0]] if step.continues else 0.0
            return step.route.wire_ns + step.route.overhead_ns - unpaid_ns + step.drain_ns
        case Compute():
            return head_ns[step.node] + step.compute_ns
        case Series():
            return sum((zero_load_ns(inner, head_ns) for inner in step.steps), 0.0)
        case Parallel():
            return max((zero_load_ns(inner, head_ns) for inner in step.steps), default=0.0)
        case Fork():
            return zero_load_ns(step.payload, head_ns)
        case Schedule():
            own_ns = np.array([*(zero_load_ns(inner, head_ns) for inner in step.steps), 0.0])[step.step_of].tolist()
            ends_ns, order = list(own_ns), np.argsort(step.later, kind="stable")
            for earlier, later in zip(step.earlier[order].tolist(), step.later[order].tolist(), strict=True):
                ends_ns[later] = max(ends_ns[later], ends_ns[earlier] + own_ns[later])
            return float(max(ends_ns, default=0.0))
        case _:
            return zero_load_ns(step.step, head_ns)


def steps_in(step: Step) -> Iterator[Step]:
    """Yield the step and every step inside it."""
    yield step
    if isinstance(step, Fork):
        yield step.payload
    elif not isinstance(step, Send | Compute):
        for inner in (step.step,) if isinstance(step, OnChannel | OnPe) else step.steps:
            yield from steps_in(inner)
