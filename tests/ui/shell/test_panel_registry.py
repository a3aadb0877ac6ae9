"""One row of the registry is enough to add a panel."""

import subprocess
import sys
from typing import get_args

from aisim_gui.spec import tour
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.ui.panels.registry import PANELS, PanelSpec
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.panel import Panel
from aisim_gui.ui.widgets.theme import DARK, LIGHT

START_UP = """
import sys
import aisim_gui.ui.panels.registry
assert "PySide6" not in sys.modules
from aisim_gui.study.session import Session
from aisim_gui.ui.shell.application import open_window

class NoJobs:
    def submit(self, *job, **_):
        sys.exit(f"started {job}")

window = open_window(Session(NoJobs()), "dark")
window.tabs.panel("operators").model.change(batch=2)
window.tabs.set_theme(window.appearance.theme)
unwanted = {"pyarrow", "aisim_gui.operators", "aisim_gui.viewmodel.collectives", "aisim_gui.viewmodel.sweep"}
print(list(window.tabs.built), sorted(unwanted & set(sys.modules)))
"""


class Notes(Panel):
    def __init__(self, theme):
        super().__init__()
        self.theme, self.files, self.count = theme, [], 0

    def set_theme(self, theme):
        self.theme = theme

    def commands(self):
        yield Command("count", "Count", "Ctrl+J", self._count, enabled=lambda: self.count < 1, menu="&Run")

    def open_file(self, kind, path):
        self.files.append((kind, path.stem))

    def _count(self):
        self.count += 1


def test_a_new_row_gets_its_tab_menu_entries_files_workspace_and_theme(open_window, monkeypatch):
    row = PanelSpec("notes", "Notes", "models", lambda context: Notes(context.theme), False, opens=("model",))
    monkeypatch.setattr("aisim_gui.ui.shell.window.PANELS", (*PANELS, row))
    user = open_window("five_node")
    window, panel = user.window, user.panel("notes")
    view_menu, run_menu = ([each.text() for each in window.menus.actions_by_menu[name]] for name in ("&View", "&Run"))
    assert view_menu[view_menu.index("Models › Kernel lab") + 1] == "Models › Notes" and run_menu[-1] == "Count"
    user.command("count")
    assert (panel.count, window.commands["count"].isEnabled()) == (1, False)

    user.drop(model := bundled("model")["Qwen3-0.6B"])
    assert panel.files == [("model", model.stem)] and window.view_state.save().panel == "notes"
    assert window.tabs.workspace == "models" and panel.theme is DARK
    window.tabs.set_theme(LIGHT)
    assert panel.theme is LIGHT and user.panel("collectives").theme is LIGHT  # a panel that is built later, too


def test_a_tour_can_name_every_panel_and_only_commands_that_exist(five):
    assert get_args(tour.Panel) == tuple(panel.id for panel in PANELS)
    assert set(get_args(tour.TourCommand)) <= set(five.window.commands)


def test_the_window_starts_without_the_lazy_panels_or_the_tables():
    started = subprocess.run([sys.executable, "-c", START_UP], capture_output=True, text=True, check=False)
    assert started.stdout == "['workload', 'timeline', 'operators'] []\n", started.stderr
