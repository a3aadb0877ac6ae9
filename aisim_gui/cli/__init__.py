"""The `aisim` command. Each command imports what it needs when it runs, so that start-up stays quick."""

from aisim_gui.cli.entry import main

__all__ = ["main"]
