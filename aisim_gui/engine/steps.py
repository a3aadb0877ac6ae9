"""What a transaction is made of: transfers and computing, in series and in parallel."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from aisim_gui.fabric.routing import Route
from aisim_gui.spec.columns import Ints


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

    def tasks(self) -> tuple[list["Step"], list[list[int]]]:
        after: list[list[int]] = [[] for _ in self.step_of]
        for earlier, later in zip(self.earlier.tolist(), self.later.tolist(), strict=True):
            after[later].append(earlier)
        return [Series(()) if step < 0 else self.steps[step] for step in self.step_of.tolist()], after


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
class Job:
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
            ends_ns: list[float] = []
            for inner, after in zip(*step.tasks(), strict=True):
                ends_ns.append(max((ends_ns[earlier] for earlier in after), default=0.0) + zero_load_ns(inner, head_ns))
            return max(ends_ns, default=0.0)
        case _:
            return zero_load_ns(step.step, head_ns)


def steps_in(step: Step) -> Iterator[Step]:
    """The step and every step inside it."""
    yield step
    if not isinstance(step, Send | Compute):
        for inner in (step.step,) if isinstance(step, OnChannel | OnPe) else step.steps:
            yield from steps_in(inner)
