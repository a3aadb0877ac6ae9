"""What a transaction is made of: transfers and computing, in series and in parallel."""

from dataclasses import dataclass

from aisim_gui.fabric.routing import Route


@dataclass(frozen=True, slots=True)
class Send:
    """One transfer. With `continues`, it leaves a node whose overhead has just been paid, and does not pay again."""

    route: Route
    nbytes: int
    role: str
    continues: bool = False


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


@dataclass(frozen=True, slots=True)
class OnChannel:
    """Holds a channel of `node`, if it has any, for the whole of `step`."""

    node: int
    step: "Step"


@dataclass(frozen=True, slots=True)
class OnPe:
    """The part of a launch that one PE carries out."""

    pe: str
    step: "Step"


Step = Send | Compute | Series | Parallel | OnChannel | OnPe


@dataclass(frozen=True, slots=True)
class Job:
    """A transaction ready to run. `path` is its outbound route, unless that depends on which PE ends last."""

    step: Step
    nbytes: int
    path: Route | None


def zero_load_ns(step: Step, head_ns: list[float]) -> float:
    """The longest chain of steps, each taking the time that it would alone."""
    match step:
        case Send():
            return step.route.formula_ns(step.nbytes) - (head_ns[step.route.places[0]] if step.continues else 0.0)
        case Compute():
            return head_ns[step.node] + step.compute_ns
        case Series():
            return sum((zero_load_ns(inner, head_ns) for inner in step.steps), 0.0)
        case Parallel():
            return max((zero_load_ns(inner, head_ns) for inner in step.steps), default=0.0)
        case _:
            return zero_load_ns(step.step, head_ns)
