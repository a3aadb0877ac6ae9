"""What a transaction is made of: transfers and computing, in series and in parallel."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from aisim_gui.fabric.routing.router import Route
from aisim_gui.spec.core.columns import Ints


@dataclass(frozen=True, slots=True)
class Send:
    """One transfer. With `continues`, it leaves a node whose overhead has just been paid, and does not pay again.

    `head_ns` takes the place of the route's head time, and of its slots. `wire_bytes` is what drains, where that is
    more than the payload. `branches` are further places that carry the payload at the same rate. `surcharges` is
    the packet overhead for each byte of payload, by place; the route's `narrowest_gbs` allows for it.
    """

    route: Route
    nbytes: int
    role: str
    continues: bool = False
    head_ns: float | None = None
    wire_bytes: float | None = None
    branches: tuple[int, ...] = ()
    surcharges: tuple[tuple[int, float], ...] = ()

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


@dataclass(frozen=True, slots=True)
class Series:
    steps: tuple["Step", ...]


@dataclass(frozen=True, slots=True)
class Parallel:
    steps: tuple["Step", ...]


@dataclass(frozen=True, slots=True, eq=False)
class Schedule:
    """Many tasks, of few kinds. Task t carries out `steps[step_of[t]]`, or with -1 only waits for others.

    Task `later[i]` starts once task `earlier[i]` has ended, which comes before it in the list.
    """

    steps: tuple["Step", ...]
    step_of: Ints
    earlier: Ints
    later: Ints


@dataclass(frozen=True, slots=True)
class OnChannel:
    """Holds a channel of `node`, if it has any, for the whole of `step`."""

    node: int
    step: "Step"


@dataclass(frozen=True, slots=True)
class OnPe:
    """The part of a launch that one PE carries out, or of a collective that one rank does."""

    pe: str
    step: "Step"


Step = Send | Compute | Series | Parallel | Schedule | OnChannel | OnPe


@dataclass(frozen=True, slots=True)
class PlannedTransaction:
    """A transaction ready to run. `details` says what was chosen for it.

    `path` is its outbound route. None leaves that to the run: it is then that of the transfer that ends last.
    """

    step: Step
    nbytes: int
    path: Route | None
    details: Mapping[str, str] | None = None


def zero_load_ns(step: Step, head_ns: list[float]) -> float:
    """The longest chain of steps, each taking the time that it would alone."""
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
        case Schedule():
            own_ns = np.array([*(zero_load_ns(inner, head_ns) for inner in step.steps), 0.0])[step.step_of].tolist()
            ends_ns, order = list(own_ns), np.argsort(step.later, kind="stable")
            for earlier, later in zip(step.earlier[order].tolist(), step.later[order].tolist(), strict=True):
                ends_ns[later] = max(ends_ns[later], ends_ns[earlier] + own_ns[later])
            return float(max(ends_ns, default=0.0))
        case _:
            return zero_load_ns(step.step, head_ns)


def steps_in(step: Step) -> Iterator[Step]:
    """The step and every step inside it."""
    yield step
    if not isinstance(step, Send | Compute):
        for inner in (step.step,) if isinstance(step, OnChannel | OnPe) else step.steps:
            yield from steps_in(inner)
