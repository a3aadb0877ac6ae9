"""The commands that need Qt: `window` opens the window, and `render` saves a picture of it or a figure."""

import argparse
import os
import re
import sys
from pathlib import Path
from types import ModuleType

from aisim_gui.cli.output import print_json
from aisim_gui.cli.run_inputs import (
    add_assume_argument,
    add_calibration_arguments,
    add_engine_argument,
    add_replay_arguments,
    add_topology_arguments,
    check_replay_flags,
    noting,
    options_of,
    take_workload_changes,
)
from aisim_gui.cli.stopping import BAD_INPUT
from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.core.gc_pause import collection_paused
from aisim_gui.ui.panels.registry import PANELS, panel_named

_PANELS = "window", "canvas", *(panel.id for panel in PANELS)
_THEMES = ("dark", "light")
_VALID_SIDES_PX = range(200, 8193)
# If the files take longer than this to read, the window opens without waiting for them.
_WAIT_FOR_FILES_S = 0.5
_SCALE_VARIABLES = ("QT_SCALE_FACTOR", "QT_SCREEN_SCALE_FACTORS", "QT_FONT_DPI")


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    window = commands.add_parser("window", help="open the window (the default)")
    window.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="files to open: a topology, system, workload, trace, model, operator list, nccl-tests log, tour or study",
    )
    window.add_argument("--gpus", type=int, metavar="N", help="the number of GPUs, if a system is opened")
    window.add_argument("--theme", choices=_THEMES, help="the colour theme (default: the theme last used)")
    add_assume_argument(window)
    add_calibration_arguments(window)
    add_replay_arguments(window)
    add_engine_argument(window)
    window.set_defaults(handler=_window, set=[])

    render = commands.add_parser(
        "render", help="save a picture of the window, or a figure for a slide, without a display"
    )
    add_topology_arguments(render)
    add_calibration_arguments(render)
    render.add_argument(
        "workload",
        nargs="?",
        metavar="WORKLOAD",
        help="the workload to run (default: the chip's bundled example, if any)",
    )
    add_replay_arguments(render)
    add_engine_argument(render)
    render.add_argument(
        "--panel",
        type=panel_named,
        choices=_PANELS,
        default="window",
        help="the part to draw (default: the window, or the chip for a figure)",
    )
    render.add_argument(
        "--figure",
        action="store_true",
        help="save the chip or one chart as a light 16:9 slide without controls, or its data as CSV",
    )
    render.add_argument(
        "--chart", metavar="NAME", help="the figure's chart, by its number or part of its title (default: the first)"
    )
    render.add_argument("--title", metavar="TEXT", help="replace the figure's title")
    render.add_argument("--theme", choices=_THEMES, help="a picture's colour theme (default: dark)")
    render.add_argument(
        "--size", type=_size, metavar="WxH", help="the picture's size in pixels, ignoring display scaling"
    )
    render.add_argument("--select", metavar="ID", help="select this transaction, node, link or group")
    render.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE.png",
        help="the PNG or SVG file to write; a figure may also be a PDF or a CSV",
    )
    render.add_argument("--json", action="store_true", help="print the output file's name as JSON")
    render.set_defaults(handler=_render)


def _size(text: str) -> tuple[int, int]:
    if (sides := re.fullmatch(r"(\d{1,9})[x×X](\d{1,9})", text)) and all(
        int(side) in _VALID_SIDES_PX for side in sides.groups()
    ):
        return int(sides[1]), int(sides[2])
    raise argparse.ArgumentTypeError(
        f"expected a size such as 1600x900, with sides from {_VALID_SIDES_PX[0]} to {_VALID_SIDES_PX[-1]}"
    )


def _qt_application() -> ModuleType:
    try:
        from aisim_gui.ui.shell import application
    except ImportError as error:
        from aisim_gui.ui.system_libraries import install_advice

        raise SystemExit(f"aisim: {install_advice(str(error))}") from None
    return application


def _window(arguments: argparse.Namespace) -> int:
    from concurrent.futures import wait
    from contextlib import closing

    from aisim_gui.workers.runner import ProcessRunner

    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    has_display = sys.platform != "linux" or any(map(os.environ.get, displays))
    # The worker starts and reads the files while this process imports Qt.
    with closing(ProcessRunner(readies_spare=True)) as runner:
        with collection_paused(for_good=True):
            from aisim_gui.design.options import Options
            from aisim_gui.study.files.last_study import reopen_last_study
            from aisim_gui.study.session import Session

            session = Session(runner, arguments.closed_loop)
            changes = take_workload_changes(arguments)
            options, parts = options_of(arguments), (session.jobs, session.document, session.runs, session.files)
            if arguments.files or changes or options != Options() or not (has_display and reopen_last_study(*parts)):
                session.files.open(arguments.files, options)
            reading = session.jobs.current
            if has_display:
                application = _qt_application()
        wait([reading] if reading else [], _WAIT_FOR_FILES_S if has_display and not changes else None)
        session.jobs.collect()
        if changes and session.runs.chip:
            check_replay_flags(arguments, session.document.draft.is_trace)
            session.document.set(*map(str, changes))
        problems = session.jobs.problems if session.runs.chip is None else ()
        # A user who double-clicked a file has no terminal, so the window must open to show the problem.
        if problems and not (has_display and arguments.files and all(map(os.path.lexists, arguments.files))):
            raise InputError(*problems)
        if has_display:
            if problems:
                print(InputError(*problems), file=sys.stderr)
            status = int(application.run_window(session, arguments.theme))
            return status or (BAD_INPUT if session.jobs.problems and session.runs.chip is None else 0)
    print("aisim: there is no display for the window; use `aisim render` to save a picture instead", file=sys.stderr)
    return 1


def _render(arguments: argparse.Namespace) -> int:
    from aisim_gui.design.notes import chip_notes, workload_notes
    from aisim_gui.spec.files.writing import refuse_to_replace
    from aisim_gui.study.session import Session
    from aisim_gui.viewmodel.search import search
    from aisim_gui.workers.runner import InlineRunner

    is_figure = _asks_for_figure(arguments)
    refuse_to_replace(arguments.output, arguments.topology, arguments.workload, arguments.calibration)
    session = Session(InlineRunner(), arguments.closed_loop)
    changes = take_workload_changes(arguments)
    session.files.open([file for file in (arguments.topology, arguments.workload) if file], options_of(arguments))
    if session.runs.chip:
        check_replay_flags(arguments, session.document.draft.is_trace)
    if changes and session.runs.chip:
        session.document.set(*map(str, changes))
    if session.jobs.problems:
        raise InputError(*session.jobs.problems)
    if session.runs.chip is None or not {"topology", "system", "study"}.intersection(
        kind for kind, _ in session.files.opened
    ):
        raise InputError(
            Problem(arguments.topology, 0, "", "this file is not a chip; a topology or a system is needed")
        )
    session.files.refuse_to_replace_open_files(arguments.output)
    if arguments.closed_loop and not session.document.draft.capture:
        raise InputError(Problem("", 0, "--closed-loop", "needs a NoC trace to replay; give one as the workload"))
    if arguments.select:
        if not (
            select := search(session.runs.chip, session.runs.result, session.selection, arguments.select).get(
                arguments.select
            )
        ):
            raise InputError(Problem("", 0, "--select", f"nothing is called {quoted(arguments.select)}"))
        select()
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    for name in _SCALE_VARIABLES if arguments.size else ():
        os.environ.pop(name, None)
    with noting() as notes:
        notes += chip_notes(session.runs.chip.input_file, session.runs.chip.options) + workload_notes(
            session.document.draft.workload
        )
        application, about = _qt_application(), {}
        if is_figure:
            panel, width_px = arguments.panel.replace("window", "canvas"), arguments.size and arguments.size[0]
            saved = application.render_figure(
                session, panel, arguments.chart, arguments.title, arguments.output, width_px
            )
            about = dict(zip(("title", "charts"), saved, strict=True))
        else:
            application.render(session, arguments.theme or "dark", arguments.panel, arguments.size, arguments.output)
    if arguments.json:
        print_json({"output": str(arguments.output), **about})
    return 0


def _asks_for_figure(arguments: argparse.Namespace) -> bool:
    """Tell whether the arguments ask for a figure. Raises InputError if some of them do not suit one."""
    ending, size = arguments.output.suffix.lower(), arguments.size
    if not (arguments.figure or ending in (".pdf", ".csv") or (arguments.chart, arguments.title) != (None, None)):
        return False
    if arguments.theme == "dark":
        raise InputError(Problem("", 0, "--theme", "a figure is always light; leave this option out"))
    if size and (ending != ".png" or abs(size[1] - size[0] * 9 / 16) >= 1):
        raise InputError(
            Problem("", 0, "--size", "a figure takes only a 16:9 size, such as 1920x1080, and only as a PNG")
        )
    return True
