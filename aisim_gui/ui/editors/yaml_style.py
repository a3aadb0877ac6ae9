"""The font and the colours in which YAML is shown."""

import re

from PySide6.QtGui import QColor, QFont, QFontDatabase, QSyntaxHighlighter, QTextDocument

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.ui.widgets.theme import Theme

_TOKENS = re.compile(
    r"""(?P<text>"(?:[^"\\]|\\.)*")|(?P<comment>(?<!\S)#.*)|(?P<key>[\w.]+(?=:(?:\s|$)))|(?P<parameter>\$\w+)"""
    r"""|(?P<number>(?<![\w.*])-?\d[\d._]*(?:e-?\d+)?(?: ?[a-zA-Zµ][\w/]*)?)"""
)


def code_font() -> QFont:
    fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
    font = QFont(["JetBrains Mono", "Cascadia Mono", "Menlo", "DejaVu Sans Mono", fixed])
    font.setPixelSize(12)
    return font


class YamlHighlighter(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        self._colours: dict[str | None, str] = {}

    def set_theme(self, theme: Theme) -> None:
        phases = theme.phases
        colours = phases[Phase.COMPUTE], theme.muted, theme.accent, phases[Phase.OVERHEAD], phases[Phase.WAITING]
        self._colours = dict(zip(("text", "comment", "key", "parameter", "number"), colours, strict=True))
        self.rehighlight()

    def highlightBlock(self, text: str) -> None:
        for token in _TOKENS.finditer(text[:2000]):
            self.setFormat(token.start(), len(token[0]), QColor(self._colours.get(token.lastgroup, "")))
