"""The two commands that need Qt: the window, and a picture of it."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.cli.topology_commands import add_assume_argument, add_closed_loop_argument, add_topology_arguments
from aisim_gui.spec.errors import InputError, Problem, quoted

if TYPE_CHECKING:
    from aisim_gui.study.loading import FileKind
    from aisim_gui.study.session import Session

    Opened = list[tuple[FileKind, Path]]

_PANELS = ("window", "canvas", "timeline", "formula", "hot-spots", "operators", "collectives", "workload")
_PANEL_SPELLINGS = {"actual-vs-formula": "formula", "hotspots": "hot-spots", "chip": "canvas"}
_THEMES = ("dark", "light")
_SIDES_PX = range(200, 8193)


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    window = commands.add_parser("window", help="open the window (the default)")
    window.add_argument(
        "files", nargs="*", metavar="FILE", help="a topology, system, workload, model, operator list or log"
    )
    window.add_argument("--gpus", type=int, metavar="N", help="the size of a system")
    window.add_argument("--theme", choices=_THEMES, help="default: the one last chosen")
    add_assume_argument(window)
    add_closed_loop_argument(window)
    window.set_defaults(handler=_window)

    render = commands.add_parser("render", help="save a picture of the window or one panel; needs no display")
    add_topology_arguments(render)
    render.add_argument("workload", nargs="?", metavar="WORKLOAD", help="default: the bundled example, if there is one")
    add_closed_loop_argument(render)
    render.add_argument("--panel", type=_panel_name, choices=_PANELS, default="window")
    render.add_argument("--theme", choices=_THEMES, default="dark")
    render.add_argument("--size", type=_size, metavar="WxH", help="in pixels")
    render.add_argument("--select", metavar="ID", help="a transaction, node, link or group to show selected")
    render.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.png")
    render.set_defaults(handler=_render)


def _panel_name(text: str) -> str:
    name = re.sub(r"[\s_]+", "-", text.strip().lower())
    return _PANEL_SPELLINGS.get(name, name)


def _size(text: str) -> tuple[int, int]:
    if (sides := re.fullmatch(r"(\d{1,9})[x×X](\d{1,9})", text)) and all(
        int(side) in _SIDES_PX for side in sides.groups()
    ):
        return int(sides[1]), int(sides[2])
    raise argparse.ArgumentTypeError(
        f"expected a size such as 1600x900, with sides from {_SIDES_PX[0]} to {_SIDES_PX[-1]}"
    )


def _with_system_for_log(
    session: "Session", opened: "Opened", gpus: int | None, overrides: Sequence[str] = ()
) -> "Opened":
    """A log that is given alone brings along a system of its own kind and size."""
    from aisim_gui.study.loading import identify, system_for_log

    if {kind for kind, _ in opened} != {"log"} or not (log := identify(path := opened[-1][1]).log):
        return opened
    return [*session.open([system_for_log(path)], gpus or log.ranks, overrides), *opened]


def _window(arguments: argparse.Namespace) -> int:
    from contextlib import closing

    from aisim_gui.study.worker import ProcessRunner

    # The worker loads, and runs the first workload, while this process loads Qt.
    with closing(ProcessRunner()) as runner:
        from aisim_gui.study.session import Session

        session = Session(runner, arguments.closed_loop)
        opened = session.open(arguments.files, arguments.gpus, assume=dict(arguments.assume))
        opened = _with_system_for_log(session, opened, arguments.gpus)
        if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
            print(
                "aisim: there is no display to open a window on; `aisim render` saves a picture without one",
                file=sys.stderr,
            )
            return 1
        from aisim_gui.ui.application import run_window

        return run_window(session, opened, arguments.theme)


def _render(arguments: argparse.Namespace) -> int:
    from aisim_gui.study.search import search
    from aisim_gui.study.session import Session
    from aisim_gui.study.worker import InlineRunner

    session = Session(InlineRunner(), arguments.closed_loop)
    opened = session.open(
        [file for file in (arguments.topology, arguments.workload) if file],
        arguments.gpus,
        arguments.set,
        dict(arguments.assume),
    )
    opened = _with_system_for_log(session, opened, arguments.gpus, arguments.set)
    session.collect()
    if session.problems:
        raise InputError(*session.problems)
    if session.chip is None or not {"topology", "system"}.intersection(kind for kind, _ in opened):
        raise InputError(Problem(arguments.topology, 0, "", "a topology or a system is needed"))
    if arguments.closed_loop and not session.draft.capture:
        raise InputError(Problem("", 0, "--closed-loop", "replays a NoC trace, and none is given"))
    if arguments.select:
        if not (
            select := search(session.chip, session.result, session.selection, arguments.select).get(arguments.select)
        ):
            raise InputError(Problem("", 0, "--select", f"nothing is called {quoted(arguments.select)}"))
        select()
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from aisim_gui.ui.application import render

    render(session, opened, arguments.theme, arguments.panel, arguments.size, arguments.output)
    return 0
