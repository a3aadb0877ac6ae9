"""The commands that serve other tools: schemas for editors, and completion for shells."""

import argparse
import json

_SCHEMAS = ("topology", "workload", "operators", "tour")
_FILES = ("FILE", "TOPOLOGY", "WORKLOAD", "SYSTEM", "MODEL", "LOG")


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    schema = commands.add_parser("schema", help="print the JSON Schema of a kind of file, for an editor")
    schema.add_argument("kind", choices=_SCHEMAS)
    schema.set_defaults(handler=_schema)
    completion = commands.add_parser("completion", help="print a script that completes these commands in a shell")
    completion.add_argument("shell", choices=("bash", "zsh", "tcsh"))
    completion.set_defaults(handler=_completion)


def _schema(arguments: argparse.Namespace) -> int:
    from aisim_gui.spec.schemas import schema_of

    print(json.dumps(schema_of(arguments.kind)))
    return 0


def _completion(arguments: argparse.Namespace) -> int:
    import shtab

    parser, commands = arguments.parser, arguments.commands
    for action in (action for command in commands.choices.values() for action in command._actions):
        if str(action.metavar).startswith(_FILES):
            action.complete = shtab.FILE
    print(shtab.complete(parser, arguments.shell))
    return 0
