"""The tree along which a launch's command fans out to its PEs, and along which their reports return."""

from typing import Literal

from aisim_gui.engine.planning.steps import Parallel, Send, Series, Step
from aisim_gui.fabric.routing.router import Router

# The stops on the way to a PE, and what happens once the command has passed them.
Chain = tuple[tuple[int, ...], Step]
Messages = Literal["both", "commands", "reports"]


def fan_out(router: Router, chains: list[Chain], messages: Messages = "both", at: int | None = None) -> Step:
    """Send one command to each next stop. Each stop reports back once everything below it has reported."""
    branches = [step for stops, step in chains if not stops]
    onward: dict[int, list[Chain]] = {}
    for stops, step in chains:
        if stops:
            onward.setdefault(stops[0], []).append((stops[1:], step))
    for stop, below in onward.items():
        out = router.through([stop] if at is None else [at, stop])
        steps: list[Step] = [Send(out, 0, "launch", continues=at is not None)] if messages != "reports" else []
        steps.append(fan_out(router, below, messages, stop))
        if at is not None and messages != "commands":
            steps.append(Send(router.retraced(out), 0, "report", continues=True))
        branches.append(Series(tuple(steps)))
    return Parallel(tuple(branches))


def around(router: Router, ways: list[tuple[int, ...]], work: Step) -> Step:
    """Launch work that its PEs do together: it starts when all have the command, and all report when it ends."""
    chains: list[Chain] = [(stops, Series(())) for stops in ways]
    return Series((fan_out(router, chains, "commands"), work, fan_out(router, chains, "reports")))
