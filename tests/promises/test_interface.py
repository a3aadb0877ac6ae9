"""Programs written against aisim keep working: a line of interface.txt may be added, and never changed or removed."""

import dataclasses
import inspect
from pathlib import Path

import aisim_gui
from aisim_gui.cli.entry import make_parser


def parameters(name, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = position if each.kind == each.POSITIONAL_OR_KEYWORD else each.kind.name.lower()
        yield f"{name}({place}: {each.name}{'' if each.default is each.empty else f'={each.default!r}'})"


def interface():
    for name in aisim_gui.__all__:
        item = getattr(aisim_gui, name)
        yield from (name, *parameters(name, item))
        fields = [field.name for field in dataclasses.fields(item)] if dataclasses.is_dataclass(item) else []
        for member in {*fields, *vars(item)} if inspect.isclass(item) else ():
            if not member.startswith("_"):
                yield f"{name}.{member}"
                yield from (
                    parameters(f"{name}.{member}", found) if callable(found := getattr(item, member, None)) else ()
                )
    for name, command in make_parser().get_default("commands").choices.items():
        for position, action in enumerate(each for each in command._actions if not each.option_strings):
            yield f"aisim {name} {position}: {action.dest}"
        for action in command._actions:
            for flag in set(action.option_strings) - {"-h", "--help"}:
                yield from (f"aisim {name} {flag} {value}".strip() for value in action.choices or [""])


def test_the_api_and_the_flags_are_as_published():
    assert set(interface()) == set(Path(__file__).with_name("interface.txt").read_text().splitlines())
