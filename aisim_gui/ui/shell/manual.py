"""The manual and the About box, which need no network."""

import re

from PySide6.QtCore import Qt, QUrl, qVersion
from PySide6.QtGui import QColor, QDesktopServices, QImageReader, QTextBlock, QTextCursor, QTextTable
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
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

_DOCS = DATA_ROOT / "docs"
_PICTURE_PX = 760


class Manual(QDialog):
    def __init__(self, parent: QWidget, theme: Theme) -> None:
        super().__init__(parent)
        self._theme = theme
        # The README's table has the pages in their order.
        listed = re.findall(r"(?m)^\| \[(.+?)\]\(docs/(.+?)\)", (DATA_ROOT / "README.md").read_text(encoding="utf-8"))
        self._files: list[str] = [file for _, file in listed]
        self.pages, self.page, self.search = (
            QListWidget(),
            QTextBrowser(),
            QLineEdit(placeholderText="Search the manual"),
        )
        self.pages.addItems([title for title, _ in listed])
        self.pages.setSpacing(3)
        self.page.setOpenLinks(False)
        self.page.setSearchPaths([str(_DOCS)])
        self.page.setFont(ui_font(13))
        self.page.document().setDocumentMargin(18)
        side = column((self.search, 0), (self.pages, 1))
        side.setFixedWidth(180)
        row = QHBoxLayout(self)
        row.addWidget(side)
        row.addWidget(self.page, 1)
        self.pages.currentRowChanged.connect(self._show_page)
        self.page.anchorClicked.connect(self.follow)
        self.search.returnPressed.connect(self._find)
        self.pages.setCurrentRow(0)
        self.setWindowTitle("aisim manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1040, 700)
        self.show()

    def follow(self, link: QUrl) -> None:
        if link.path() in self._files:
            self.pages.setCurrentRow(self._files.index(link.path()))
        elif link.path():
            QDesktopServices.openUrl(link if link.scheme() else QUrl.fromLocalFile(str(_DOCS / link.path())))
        # Qt gives a heading no anchor.
        for block in self._blocks():
            if block.blockFormat().headingLevel() and block.text().lower().replace(" ", "-") == link.fragment():
                self.page.moveCursor(QTextCursor.MoveOperation.End)
                self.page.setTextCursor(QTextCursor(block))

    def _find(self) -> None:
        """On this page, or else on the next that has it."""
        words, here = self.search.text(), self.pages.currentRow()
        if words and not self.page.find(words):
            for row in (*range(here + 1, len(self._files)), *range(here + 1)):
                if words.lower() in self._text_of(row).lower():
                    self.pages.setCurrentRow(row)
                    self.page.moveCursor(QTextCursor.MoveOperation.Start)
                    self.page.find(words)
                    return

    def _text_of(self, row: int) -> str:
        return (_DOCS / self._files[row]).read_text(encoding="utf-8")

    def _blocks(self) -> list[QTextBlock]:
        return [self.page.document().findBlockByNumber(at) for at in range(self.page.document().blockCount())]

    def _show_page(self, row: int) -> None:
        document, text = self.page.document(), self._text_of(row)
        self.page.setMarkdown(text)
        for name in re.findall(r"!\[.*?\]\((.+?)\)", text):
            picture, ratio = QImageReader(str(_DOCS / name)).read(), self.devicePixelRatioF()
            picture = picture.scaledToWidth(round(_PICTURE_PX * ratio), Qt.TransformationMode.SmoothTransformation)
            picture.setDevicePixelRatio(ratio)
            document.addResource(document.ResourceType.ImageResource.value, QUrl(name), picture)
        for block in self._blocks():
            look, cursor = block.blockFormat(), QTextCursor(block)
            if not (cursor.currentTable() or look.nonBreakableLines()):
                look.setTopMargin(20 if look.headingLevel() > 1 else 8)
                look.setBottomMargin(8)
            look.setNonBreakableLines(False)
            cursor.setBlockFormat(look)
        for table in (frame for frame in document.rootFrame().childFrames() if isinstance(frame, QTextTable)):
            grid = table.format()
            grid.setCellPadding(5)
            grid.setBorderBrush(QColor(self._theme.border))
            table.setFormat(grid)
        document.markContentsDirty(0, document.characterCount())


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
