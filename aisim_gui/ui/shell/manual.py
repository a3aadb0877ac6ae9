"""The manual's viewer and the About box. Both read bundled files, and need no network."""

import re
from pathlib import Path

from PySide6.QtCore import Qt, QUrl, qVersion
from PySide6.QtGui import QColor, QDesktopServices, QImageReader, QTextBlock, QTextCursor, QTextFormat, QTextTable
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from aisim_gui import __version__
from aisim_gui.compiling import kernel_note
from aisim_gui.spec.files.bundled import DATA_ROOT
from aisim_gui.ui.widgets.basic import column, text_label
from aisim_gui.ui.widgets.styling import ui_font
from aisim_gui.ui.widgets.theme import Theme

_IMAGE_WIDTH_PX = 760
# In the README's tables of pages, this matches a heading row or a page's row.
_CONTENTS_ROW = re.compile(r"(?m)^\| (?:([\w ]+) \| \|$|\[(.+?)\]\((docs/.+?)\))")


def anchor_of(heading: str) -> str:
    """Return the link fragment that GitHub gives a heading."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


class Manual(QDialog):
    """A viewer for the Markdown pages that the README lists."""

    def __init__(self, parent: QWidget, theme: Theme) -> None:
        super().__init__(parent)
        self._theme = theme
        self.pages = QListWidget()
        self.page = QTextBrowser()
        self.search = QLineEdit(placeholderText="Search the manual")
        self._path_by_row: dict[int, Path] = {}
        self._list_pages()
        self.pages.setSpacing(1)
        self.page.setOpenLinks(False)
        self.page.setFont(ui_font(13))
        self.page.document().setDocumentMargin(18)
        side = column((self.search, 0), (self.pages, 1))
        side.setFixedWidth(230)
        row = QHBoxLayout(self)
        row.addWidget(side)
        row.addWidget(self.page, 1)
        self.pages.currentRowChanged.connect(self._show_page)
        self.page.anchorClicked.connect(self.follow)
        self.search.returnPressed.connect(self._find)
        self.pages.setCurrentRow(min(self._path_by_row))
        self.setWindowTitle("aisim manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1090, 700)
        self.show()

    def follow(self, link: QUrl) -> None:
        """Follow a link from the current page. Anything but a page of the manual opens in another program."""
        here = self._path_by_row[self.pages.currentRow()]
        target = (here.parent / link.path()).resolve() if link.path() else here
        row = next((row for row, path in self._path_by_row.items() if path == target), None)
        if link.scheme() or row is None:
            QDesktopServices.openUrl(link if link.scheme() else QUrl.fromLocalFile(str(target)))
            return
        self.pages.setCurrentRow(row)
        # Qt gives headings no anchors, so search for the heading.
        for block in self._blocks():
            if block.blockFormat().headingLevel() and anchor_of(block.text()) == link.fragment():
                # Coming from the end scrolls the heading to the top of the view.
                self.page.moveCursor(QTextCursor.MoveOperation.End)
                self.page.setTextCursor(QTextCursor(block))

    def _list_pages(self) -> None:
        for heading, title, file in _CONTENTS_ROW.findall((DATA_ROOT / "README.md").read_text(encoding="utf-8")):
            item = QListWidgetItem(heading.upper() or title, self.pages)
            if heading:
                item.setFlags(Qt.ItemFlag.NoItemFlags)
                item.setForeground(QColor(self._theme.muted))
                item.setFont(ui_font(10))
            else:
                self._path_by_row[self.pages.row(item)] = (DATA_ROOT / file).resolve()

    def _find(self) -> None:
        """Select the next match on this page, or else on the next page that has one."""
        words, here = self.search.text(), self.pages.currentRow()
        if words and not self.page.find(words):
            for row in sorted(self._path_by_row, key=lambda row: row <= here):
                if words.lower() in self._text_of(row).lower():
                    self.pages.setCurrentRow(row)
                    self.page.moveCursor(QTextCursor.MoveOperation.Start)
                    self.page.find(words)
                    return

    def _text_of(self, row: int) -> str:
        return self._path_by_row[row].read_text(encoding="utf-8")

    def _blocks(self) -> list[QTextBlock]:
        return [self.page.document().findBlockByNumber(at) for at in range(self.page.document().blockCount())]

    def _show_page(self, row: int) -> None:
        document, text = self.page.document(), self._text_of(row)
        # Otherwise Qt lays the page out again after each change of format.
        document.setLayoutEnabled(False)
        self.page.setMarkdown(text)
        for name in re.findall(r"!\[.*?\]\((.+?)\)", text):
            image, ratio = QImageReader(str(self._path_by_row[row].parent / name)).read(), self.devicePixelRatioF()
            image = image.scaledToWidth(round(_IMAGE_WIDTH_PX * ratio), Qt.TransformationMode.SmoothTransformation)
            image.setDevicePixelRatio(ratio)
            document.addResource(document.ResourceType.ImageResource.value, QUrl(name), image)
        for block in self._blocks():
            look, cursor = block.blockFormat(), QTextCursor(block)
            if not (cursor.currentTable() or look.nonBreakableLines()):
                look.setTopMargin(20 if look.headingLevel() > 1 else 8)
                look.setBottomMargin(8)
            # Shade commands and files, but not the output that follows them.
            if look.nonBreakableLines() and look.stringProperty(QTextFormat.Property.BlockCodeLanguage) != "text":
                look.setBackground(QColor(self._theme.raised))
            look.setNonBreakableLines(False)
            cursor.setBlockFormat(look)
        for table in (frame for frame in document.rootFrame().childFrames() if isinstance(frame, QTextTable)):
            grid = table.format()
            grid.setCellPadding(5)
            grid.setTopMargin(8)
            grid.setBorderBrush(QColor(self._theme.border))
            table.setFormat(grid)
        document.setLayoutEnabled(True)


def show_about(parent: QWidget) -> QDialog:
    about, notices = QDialog(parent), QPlainTextEdit(readOnly=True)
    files = (DATA_ROOT / name for name in ("NOTICE", "LICENCES.txt"))
    notices.setPlainText("\n\n".join(file.read_text(encoding="utf-8") for file in files if file.is_file()))
    lines = QVBoxLayout(about)
    lines.addWidget(text_label(f"aisim {__version__}", "title"))
    lines.addWidget(text_label("A desktop explorer of topology and latency for AI-chip architects."))
    lines.addWidget(text_label(f"With the {kernel_note()}, and Qt {qVersion()}.", "muted", wrap=True))
    lines.addWidget(notices, 1)
    about.setWindowTitle("About aisim")
    about.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    about.resize(720, 520)
    about.show()
    return about
