"""The manual's viewer in the Help menu."""

import re
from pathlib import Path

import pytest
from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QTextDocument

from aisim_gui.ui.shell.manual import Manual
from aisim_gui.ui.widgets.theme import DARK

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture
def manual(qtbot):
    viewer = Manual(None, DARK)
    yield viewer
    viewer.close()


def test_every_page_shows_with_its_images(manual):
    titles, document = [], manual.page.document()
    for row in range(manual.pages.count()):
        if manual.pages.item(row).flags():
            manual.pages.setCurrentRow(row)
            titles.append(document.firstBlock().text())
            for name in re.findall(r'<img src="(.+?)"', document.toHtml()):
                assert document.resource(QTextDocument.ResourceType.ImageResource.value, QUrl(name)).width() > 0
    pages = (ROOT / "docs").rglob("*.md")
    assert sorted(titles) == sorted(page.read_text(encoding="utf-8").splitlines()[0][2:] for page in pages)


def test_links_are_relative_to_the_current_page(manual, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    for link, heading in [
        ("how-to/save-and-share.md#export-a-report-trace-or-table", "Export a report, trace or table"),
        ("choose-a-design.md#side-by-side", "Side by side"),
        ("#change-the-chip", "Change the chip"),
        ("../../topologies/chiplet.yaml", "Change the chip"),
        ("../timing-model.md#routes", "Routes"),
    ]:
        manual.follow(QUrl(link))
        assert manual.page.textCursor().block().text() == heading
    assert [Path(url.toLocalFile()) for url in opened] == [ROOT / "topologies" / "chiplet.yaml"]
