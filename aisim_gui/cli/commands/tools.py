"""`aisim schema` and `aisim completion`: JSON Schemas for editors, and tab completion for shells."""

import argparse
import json

_SCHEMAS = ("topology", "workload", "operators", "model", "tour")
_FILE_METAVARS = ("FILE", "TOPOLOGY", "WORKLOAD", "SYSTEM", "MODEL", "LOG")


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    schema = commands.add_parser("schema", help="print a file format's JSON Schema, for use in an editor")
    schema.add_argument("kind", choices=_SCHEMAS, help="the kind of file")
    schema.set_defaults(handler=_schema)
    completion = commands.add_parser("completion", help="print a tab-completion script for a shell")
    completion.add_argument("shell", choices=("bash", "zsh", "tcsh"), help="the shell that will load the script")
    completion.set_defaults(handler=_completion)


def _schema(arguments: argparse.Namespace) -> int:
    from aisim_gui.spec.schemas import schema_of

    print(json.dumps(schema_of(arguments.kind)))
    return 0


def _completion(arguments: argparse.Namespace) -> int:
    import shtab

    parser, commands = arguments.parser, arguments.commands
    for action in (action for command in commands.choices.values() for action in command._actions):
        if str(action.metavar).startswith(_FILE_METAVARS):
            action.complete = shtab.FILE
    print(shtab.complete(parser, arguments.shell))
    return 0
