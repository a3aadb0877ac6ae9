"""`aisim new`: writes the topology file of a chip from one of the families."""

import argparse
from dataclasses import replace
from pathlib import Path

from aisim_gui.cli.output import print_json
from aisim_gui.design.families.settings import COMMON, SETTINGS


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    new = commands.add_parser("new", help="write the topology of a new chip: a mesh, a crossbar or another family")
    new.add_argument("family", metavar="FAMILY", help="mesh, torus, ring, crossbar, fat_tree, dragonfly or chiplets")
    new.add_argument("--name", help="the chip's name (default: that of FILE, else the family and its tiles)")
    new.add_argument("-o", "--output", type=Path, metavar="FILE", help="the file to write (default: standard output)")
    new.add_argument("--force", action="store_true", help="replace FILE if it exists")
    new.add_argument("--json", action="store_true", help="print one JSON object, with the text or the saved file")
    common, own = (new.add_argument_group(f"settings of {which}") for which in ("every family", "some families"))
    for setting in SETTINGS.values():
        (common if setting in COMMON else own).add_argument(
            setting.flag,
            metavar="|".join(setting.choices) or ("X" if setting.unit else "N"),
            help=f"{setting.meaning[0].lower()}{setting.meaning[1:]} (default: {setting.default})",
        )
    new.set_defaults(handler=_new)


def _new(arguments: argparse.Namespace) -> int:
    from aisim_gui.design.families.writing import new_chip
    from aisim_gui.spec.core.errors import InputError, Problem
    from aisim_gui.spec.files.writing import write_text

    output: Path | None = arguments.output
    given = {name: value for name in SETTINGS if (value := getattr(arguments, name)) is not None}
    try:
        text = new_chip(arguments.family, arguments.name or (output.stem[:80] if output else None), **given)
    except InputError as error:
        flags = {name: setting.flag for name, setting in SETTINGS.items()} | {"name": "--name"}
        raise InputError(*(replace(each, key=flags.get(each.key, "")) for each in error.problems)) from None
    if output:
        if output.is_file() and not arguments.force:
            raise InputError(Problem(str(output), 0, "", "already exists; choose another name, or add --force"))
        write_text(output, text)
    if arguments.json:
        print_json({"output": str(output)} if output else {"text": text})
    else:
        print(f"Saved {output}\n" if output else text, end="")
    return 0
