"""The commands that act on a model directly, and so belong to no widget."""

from collections.abc import Callable, Iterator
from functools import partial

from aisim_gui.design.dies import die_at
from aisim_gui.spec.topology.routers import EngineName
from aisim_gui.study.die_visits import DieVisits
from aisim_gui.study.document.document import Document
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.runs.store import RunStore
from aisim_gui.study.selection import Selection
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.viewmodel.advice import Adviser
from aisim_gui.viewmodel.serving.links import ServedLinks


def document_commands(document: Document) -> Iterator[Command]:
    yield Command("undo", "Undo", "Ctrl+Z", document.undo, lambda: document.history.earlier)
    yield Command("redo", "Redo", "Ctrl+Shift+Z; Ctrl+Y", document.redo, lambda: document.history.later)
    yield Command(
        "closed-loop",
        "Replay traces in closed loop",
        "",
        lambda: document.set_closed_loop(not document.closed_loop),
        checked=lambda: document.closed_loop,
    )


def engine_commands(document: Document) -> Iterator[Command]:
    def is_chosen(engine: EngineName) -> bool:
        return document.engine == engine

    def choose(engine: EngineName) -> None:
        if document.named or not is_chosen(engine):  # the study's other designs may be on the other engine
            document.set_engine(engine)

    engine: EngineName
    for engine in ("flows", "packets"):
        run, checked = partial(choose, engine), partial(is_chosen, engine)
        yield Command(f"engine-{engine}", f"Simulate {engine}", "", run, lambda: document.design, checked)


def die_commands(
    dies: DieVisits, runs: RunController, selection: Selection, attempt: Callable[[Callable[[], object]], object]
) -> Iterator[Command]:
    def open_selected() -> None:
        if runs.chip and selection.place is not None:
            attempt(partial(dies.open, runs.chip.fabric.names[selection.place]))

    yield Command("open-die", "Open the selected die", "", open_selected, lambda: die_at(runs.chip, selection.place))
    yield Command("leave-die", "Back out of the die", "Alt+Up", partial(attempt, dies.go_back), lambda: dies.way_back)


def run_commands(jobs: Jobs, runs: RunController, results: RunStore) -> Iterator[Command]:
    yield Command("cancel", "Cancel", "Shift+F5", jobs.cancel, lambda: jobs.running)
    yield Command("keep-run", "Keep this run to compare with", "Ctrl+B", results.keep_run, lambda: runs.result)


def serving_commands(links: ServedLinks, show_panel: Callable[[str], object]) -> Iterator[Command]:
    def open_slowest() -> None:
        show_panel("serve")
        links.open_slowest()

    yield Command(
        "open-slowest", "Open the slowest part of the served run", "", open_slowest, lambda: links.serving.served
    )


def advice_commands(adviser: Adviser, runs: RunController, show_panel: Callable[[str], object]) -> Iterator[Command]:
    yield Command("advise", "What should I change?", "", lambda: show_panel("advice"), lambda: runs.result)
    yield Command("apply-advice", "Apply the best advice", "", adviser.apply, lambda: adviser.advice)
