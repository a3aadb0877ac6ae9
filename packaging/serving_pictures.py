"""Follows "Serve a model" in a window off the screen, and saves its pictures in the current folder."""

from contextlib import closing
from pathlib import Path

from PySide6.QtWidgets import QApplication, QWidget
from tutorial_pictures import settle

from aisim_gui.study.session import Session
from aisim_gui.ui.shell.window import MainWindow
from aisim_gui.ui.widgets.pictures import save_picture
from aisim_gui.ui.widgets.theme import LIGHT
from aisim_gui.workers.runner import ProcessRunner


def follow_page(window: MainWindow) -> None:
    def save(widget: QWidget, name: str) -> None:
        settle(window)
        save_picture(widget, Path(name))

    settle(window)
    window.serving.change(max_ttft_ms=1000.0, max_tpot_ms=30.0)
    window.tabs.show_panel("serve")
    save(window.tabs.pages["serve"], "serve.png")
    window.served_links.open_slowest()
    save(window.tabs.pages["serve"], "serve-request.png")
    for _ in range(2):
        window.served_links.open_slowest()
        settle(window)
    window.adviser.volunteer()
    save(window, "serve-links.png")
    window.tabs.show_panel("search")
    window.tabs.panel("search").start_unattended()
    save(window.tabs.pages["search"], "search.png")


def main() -> None:
    QApplication(["aisim", "-platform", "offscreen"])
    with closing(ProcessRunner()) as runner:
        session = Session(runner)
        session.files.open(["h100_sxm"])
        window = MainWindow(session, LIGHT)
        window.resize(1366, 880)
        window.show()
        follow_page(window)


if __name__ == "__main__":
    main()
