"""Follows the tutorial in a window off the screen, and saves its pictures in the current folder."""

from contextlib import closing
from pathlib import Path

from PySide6.QtWidgets import QApplication, QWidget

from aisim_gui.study.session import Session
from aisim_gui.ui.figures.files import write_figure
from aisim_gui.ui.shell.window import MainWindow
from aisim_gui.ui.widgets.pictures import save_picture
from aisim_gui.ui.widgets.theme import LIGHT
from aisim_gui.workers.runner import ProcessRunner

_WORKLOADS = {"all_reduce": "All-reduce", "all_to_all": "All-to-all between tiles"}


def settle(window: MainWindow) -> None:
    for _ in range(3):  # nested layouts need several passes
        QApplication.processEvents()
        while window.busy:
            QApplication.processEvents()


def follow_tutorial(window: MainWindow) -> None:
    def save(widget: QWidget, name: str) -> None:
        settle(window)
        save_picture(widget, Path(name))

    for family in ("mesh", "torus", "crossbar"):
        settle(window)
        window.commands["new-chip"].trigger()
        dialog = window.new_chip.dialog
        dialog.model.choose(family)
        if family == "mesh":
            save(dialog, "new-chip.png")
        dialog.accept()
    for name, entry in _WORKLOADS.items():
        settle(window)
        window.session.inputs.new_workload(name)
        settle(window)
        window.tabs.panel("workload").empty_page.board.buttons[entry].click()
    window.tabs.show_panel("designs")
    save(window, "designs.png")
    write_figure(window.figures.offers()[0].figure, Path("slide.png"), 1280)
    for design in ("mesh_16", "torus_16"):
        window.session.results.picked.pick((design, "hbm_reads"))
    window.tabs.show_panel("side-by-side")
    save(window.tabs.pages["side-by-side"], "side-by-side.png")


def main() -> None:
    QApplication(["aisim", "-platform", "offscreen"])
    with closing(ProcessRunner()) as runner:
        session = Session(runner)
        session.files.open(())
        window = MainWindow(session, LIGHT)
        window.resize(1366, 768)
        window.show()
        follow_tutorial(window)


if __name__ == "__main__":
    main()
