"""Parses the command line, runs the command, and turns bad input into exit status 2."""

import argparse
import difflib
import errno
import importlib
import io
import os
import sys
from collections.abc import Collection, Sequence
from functools import cache

from aisim_gui import __version__
from aisim_gui.cli.stopping import BAD_INPUT, run_stoppably
from aisim_gui.workers.out_of_memory import is_out_of_memory

# The modules of `cli.commands` in the order of the help, each with the commands that need no other module's parser.
COMMANDS_BY_MODULE = {
    "window": ("window", "render"),
    "new": ("new",),
    "topology": ("check", "expand", "run", "list"),
    "compare": ("compare",),
    "experiments": ("sweep", "export"),
    "load": ("load",),
    "operators": ("ops", "model"),
    "matrix": ("matrix",),
    "step": ("step",),
    "serve": ("serve", "search"),
    "kernels": ("verify", "ledger", "dispatch", "execute"),
    "collective": ("collective",),
    "calibrate": ("calibrate",),
    "tools": ("schema",),
}


@cache  # for a script or a test that calls `main` many times
def make_parser(first_word: str = "") -> argparse.ArgumentParser:
    """Build the parser. If the first word is a command, leave out the commands of other modules, to start sooner."""
    from aisim_gui.compiling import kernel_note

    parser = argparse.ArgumentParser(
        prog="aisim",
        usage="aisim [FILE ...]\n       aisim COMMAND ...",
        description="Explore the topology and latency of an AI chip. With no command, the files open in the window.",
        epilog="Give a topology, system, workload or model as a path or a bundled name. `aisim list` shows the names, "
        "and `aisim COMMAND --help` shows a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"aisim {__version__}, {kernel_note()}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog="aisim", required=True)
    needed = [module for module, names in COMMANDS_BY_MODULE.items() if first_word in names]
    # Import the commands here, so that Ctrl+C during the import is handled and worker processes skip it.
    for module in needed or COMMANDS_BY_MODULE:
        importlib.import_module(f"{__package__}.commands.{module}").add_commands(commands)
    for entry in commands._choices_actions:  # a command's own --help starts with its line from the list
        command, summary = commands.choices[entry.dest], str(entry.help)
        command.description = command.description or f"{summary[0].upper()}{summary[1:]}."
    parser.set_defaults(parser=parser, commands=commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    _prepare_streams()
    return run_stoppably(lambda: _run(list(sys.argv[1:] if argv is None else argv)), owns_process=argv is None)


def _prepare_streams() -> None:
    """Make redirected output UTF-8 with plain line ends, on every system.

    aisim may read it back, and the locale's encoding may lack × or a node's name.
    """
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # as in a Windows program without a console
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
        elif isinstance(stream, io.TextIOWrapper):
            if not stream.isatty():
                stream.reconfigure(encoding="utf-8", newline="\n")
            stream.reconfigure(errors="backslashreplace")


def _run(words: list[str]) -> int:
    from aisim_gui.spec.core.errors import InputError

    parser = make_parser(*words[:1])
    commands = parser.get_default("commands")
    if not words or words[0] not in (*commands.choices, "-h", "--help", "--version"):
        if words and (meant := _misspelt_command(words[0], commands.choices)):
            parser.error(f"{words[0]!r} is not a command or a file; did you mean {meant!r}?")
        words.insert(0, "window")
    arguments, left_over = parser.parse_known_args(words)
    if left_over:  # an optional positional argument may follow the flags
        shared = argparse.Namespace(parser=parser, commands=commands)
        arguments = commands.choices[words[0]].parse_intermixed_args(words[1:], shared)
    spare_unused_libraries()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(write_through=False)
    try:
        try:
            if getattr(arguments, "inside", None) is not None:
                from aisim_gui.cli.run_inputs import enter_die

                enter_die(arguments)
            status: int = arguments.handler(arguments)
        finally:
            print(end="", flush=True)
    except InputError as error:
        print(error, file=sys.stderr)
        return BAD_INPUT
    except OSError as error:
        if is_out_of_memory(error):
            raise
        # A reader such as `head` may close the pipe, which is no fault. Windows reports that as an invalid argument.
        is_closed_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
        if not (isinstance(error, BrokenPipeError) or is_closed_on_windows):
            print(f"aisim: {error}", file=sys.stderr)
        # Discard the output, or the flush at exit would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status


def spare_unused_libraries() -> None:
    """Turn off BLAS threads, pydantic's plugins and pyarrow's cloud stores. Each takes tens of ms to start."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    for store in ("azurefs", "gcsfs", "hdfs", "s3fs"):
        sys.modules.setdefault(f"pyarrow._{store}", None)  # type: ignore[arg-type]  # None means not installed


def _misspelt_command(word: str, commands: Collection[str]) -> str | None:
    """Return the command that `word` resembles, unless it names a file or something bundled."""
    from aisim_gui.spec.core.errors import InputError
    from aisim_gui.spec.files.bundled import locate

    try:
        locate(word, "topology", "system", "workload", "model", "tour")
    except InputError:
        return next(iter(difflib.get_close_matches(word, commands, n=1)), None) if word.isalpha() else None
    return None
