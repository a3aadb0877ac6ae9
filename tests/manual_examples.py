"""Runs the code blocks of a Markdown manual, in this process."""

import re
import shlex
import sys
from pathlib import Path

from aisim_gui.cli import main
from aisim_gui.cli.entry import make_parser


def code_blocks(text, languages):
    return re.findall(rf"(?ms)^```(?:{languages})\n(.*?)^```", text)


def write_example_files(text, folder):
    """Write each YAML and CSV block under the name in its first line, and return the names."""
    blocks = {block.splitlines()[0].removeprefix("# "): block for block in code_blocks(text, "yaml|csv")}
    for name, block in blocks.items():
        Path(folder, name).write_text(block, encoding="utf-8")
    return list(blocks)


def aisim_commands(script):
    """List the arguments of each aisim command in a shell script, without comments and redirections."""
    lines = [shlex.split(line.partition(" > ")[0], comments=True) for line in script.splitlines()]
    return [words[1:] for words in lines if words[:1] == ["aisim"]]


def subcommands():
    return make_parser().get_default("commands").choices


def run_or_parse(arguments, can_run=True):
    """Run a command. If it cannot run here, or opens the window, only check that its arguments are accepted."""
    if not arguments or arguments[0] not in subcommands():
        make_parser().parse_args(["window", *arguments])
    elif not can_run:
        make_parser().parse_args(arguments)
    else:
        # Worker processes would take most of the test's time to start.
        assert main(arguments + ["--jobs", "1"] * (arguments[0] == "sweep")) == 0, arguments


def check_python_example(code, capsys):
    """Run a Python block. Each `print(…)  # text` must print that text."""
    exec(code, {})
    sys.stdout.flush()  # an earlier command has left it buffered
    expected = re.findall(r"(?m)^ *print\(.*\)(?:  # (.*))?$", code)
    printed = capsys.readouterr().out.splitlines()
    assert printed == [text or line for text, line in zip(expected, printed, strict=True)]
