"""The inspector, which lists the selection's values with their units and origins."""

import re
from collections.abc import Callable
from functools import partial
from html import escape

from PySide6.QtCore import QEvent, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QHelpEvent, QShowEvent
from PySide6.QtWidgets import QTextBrowser, QToolTip

from aisim_gui.analysis.explanations.sentences import Mention, verdict_and_rest
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.ui.widgets.basic import debounced
from aisim_gui.ui.widgets.glossary import term_at, term_tip
from aisim_gui.ui.widgets.theme import Theme
from aisim_gui.viewmodel.inspector.descriptions import describe
from aisim_gui.viewmodel.inspector.facts import Description, Fact

_LONG_VALUE_CHARS = 16
_SPACE_BEFORE_UNIT = re.compile(r"(?<=\d) (?=(?:[nµm]?s|[MGT]B/s)\b)")


class Inspector(QTextBrowser):
    place_chosen = Signal()
    parameter_chosen, command_chosen = Signal(str), Signal(str)

    def __init__(self, runs: RunController, selection: Selection, theme: Theme) -> None:
        super().__init__()
        self._runs, self._selection, self._theme = runs, selection, theme
        self._links: list[Callable[[], object]] = []  # links are indexes, so that no name is parsed as a URL
        self.setOpenLinks(False)
        self.setAccessibleName("Inspector")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # Otherwise Qt lays out each page twice, with and without the bar. A bar with nothing to scroll is invisible.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.document().setDocumentMargin(10)
        self.document().setDefaultStyleSheet(_style_sheet(theme))
        self.anchorClicked.connect(lambda link: self._links[int(link.fragment())]())
        # A run and its selection change together, so the timer merges their two refreshes.
        self._refresh_soon = QTimer(self, singleShot=True, interval=0)
        self._refresh_soon.timeout.connect(self._refresh)
        for event in (self._selection.changed, self._runs.result_changed):
            event.connect(self._refresh_soon.start)
        self._selection.window_changed.connect(debounced(self, self._refresh))

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.document().setDefaultStyleSheet(_style_sheet(theme))
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def tip_at(self, point: QPoint) -> str:
        """Define the term under the pointer. A link is a user's name, or a value, and so is no term."""
        cursor = self.cursorForPosition(point)
        if self.anchorAt(point) or not self.cursorRect(cursor).adjusted(-8, 0, 8, 0).contains(point):
            return ""
        return term_tip(term_at(cursor.block().text(), cursor.positionInBlock()))

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), self.tip_at(event.pos()), self)
            return True
        return super().viewportEvent(event)

    def _refresh(self) -> None:
        if self._runs.chip is None:
            self.setPlainText("Open a topology to see its parameters here.")
        else:
            self.setHtml(self._page_html(describe(self._runs.chip, self._runs.result, self._selection)))
            # Qt scrolls past the title if the pane is still tiny, as it is while a workspace opens.
            self.verticalScrollBar().setValue(0)

    def _select(self, place: int | None, transaction: str | None) -> None:
        self._selection.select(place=place, transaction=None if place is not None else transaction)
        self.place_chosen.emit()

    def _link_html(self, text: str, action: Callable[[], object]) -> str:
        self._links.append(action)
        return f"<a href='#{len(self._links) - 1}'>{escape(text)}</a>"

    def _word_html(self, word: str | Mention) -> str:
        return (
            self._link_html(word.text, partial(self._select, word.place, word.text))
            if isinstance(word, Mention)
            else _SPACE_BEFORE_UNIT.sub("&nbsp;", escape(word))
        )

    def _page_html(self, content: Description) -> str:
        self._links = []
        page = f"<div class='title'>{escape(content.title)}</div><div class='subtitle'>{escape(content.subtitle)}</div>"
        for style, words in zip(("verdict", "why"), verdict_and_rest(content.why), strict=True):
            page += f"<div class='{style}'>{''.join(map(self._word_html, words))}</div>" if words else ""
        if commands := [
            self._link_html(title, partial(self.command_chosen.emit, name)) for name, title in content.commands.items()
        ]:
            page += f"<div class='commands'>{' · '.join(commands)}</div>"
        for heading, facts in content.sections.items():
            if facts:
                with_origins = any(fact.origin for fact in facts)
                rows = "".join(self._row_html(fact, with_origins) for fact in facts)
                page += f"<div class='heading'>{escape(heading.upper())}</div>" if heading else ""
                page += f"<table width='100%' cellspacing='0' cellpadding='1'>{rows}</table>"
        return page + f"<div class='subtitle'>{escape(content.footnote)}</div>" * bool(content.footnote)

    def _row_html(self, fact: Fact, with_origins: bool) -> str:
        label = escape(fact.label)
        value = (
            self._link_html(fact.value, partial(self.parameter_chosen.emit, fact.key))
            if fact.key
            else escape(fact.value)
        )
        if fact.place is not None or fact.transaction is not None:
            label = self._link_html(fact.label, partial(self._select, fact.place, fact.transaction))
        if fact.phase is not None:
            label = f"<span style='color:{self._theme.phases[fact.phase]}'>■</span>&nbsp;{label}"
        is_long = len(fact.value) > _LONG_VALUE_CHARS
        span = 2 if with_origins and is_long and not fact.origin else 1
        style = "long" if is_long else "value"
        is_word = fact.label.isalpha() and len(fact.label) <= _LONG_VALUE_CHARS  # a narrow column would break it
        row = f"<td class='{'word' * is_word}'>{label}</td>"
        row += f"<td class='{style}' align='right' colspan='{span}'>{value}</td>"
        if with_origins and span == 1:
            row += f"<td class='origin' align='right' valign='middle'>{escape(fact.origin)}</td>"
        remark = (
            f"<tr><td class='remark' colspan='{2 + with_origins}'>{escape(fact.remark)}</td></tr>"
            if fact.remark
            else ""
        )
        return f"<tr>{row}</tr>{remark}"


def _style_sheet(theme: Theme) -> str:
    return f"""
    .title {{ font-size: {theme.type_px(14)}px; font-weight: 600; margin-bottom: 2px; }}
    .subtitle {{ color: {theme.muted}; margin-bottom: 6px; }}
    .heading {{ color: {theme.muted}; font-size: {theme.type_px(10)}px; font-weight: 600; }}
    .verdict {{ font-weight: 600; margin-bottom: 4px; }}
    .why {{ margin-bottom: 6px; }}
    .commands {{ color: {theme.muted}; font-weight: 600; margin-bottom: 8px; }}
    table {{ margin-bottom: 8px; }}
    .value {{ font-weight: 600; white-space: pre; }}
    .word {{ white-space: pre; }}
    .long {{ font-weight: 600; }}
    .origin {{ color: {theme.muted}; font-size: {theme.type_px(10)}px; padding-left: 6px; }}
    .remark {{ color: {theme.muted}; font-size: {theme.type_px(10)}px; padding-bottom: 4px; }}
    a {{ color: {theme.accent}; text-decoration: none; }}
    """
