"""The inspector: what is selected, each value with its unit and origin."""

from html import escape

from PySide6.QtCore import Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTextBrowser

from aisim_gui.study.inspection import Description, Fact, describe
from aisim_gui.study.session import Session
from aisim_gui.ui.theme import Theme
from aisim_gui.ui.widgets import once_settled

_LONG_VALUE = 16


class Inspector(QTextBrowser):
    place_chosen = Signal()

    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__()
        self._session, self._theme = session, theme
        self.setOpenLinks(False)
        self.setAccessibleName("Inspector")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(10)
        self.document().setDefaultStyleSheet(_style_sheet(theme))
        self.anchorClicked.connect(self._select)
        # A run and its selection arrive together, and one page does for both.
        self._refresh_soon = QTimer(self, singleShot=True, interval=0)
        self._refresh_soon.timeout.connect(self._refresh)
        for event in (session.selection.changed, session.result_changed):
            event.connect(self._refresh_soon.start)
        session.selection.window_changed.connect(once_settled(self, self._refresh))

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.document().setDefaultStyleSheet(_style_sheet(theme))
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _refresh(self) -> None:
        session = self._session
        if session.chip is None:
            self.setPlainText("Open a topology to see its figures here.")
        else:
            self.setHtml(self._page(describe(session.chip, session.result, session.selection)))

    def _select(self, link: QUrl) -> None:
        self._session.selection.select(place=int(link.fragment()))
        self.place_chosen.emit()

    def _page(self, about: Description) -> str:
        page = f"<div class='title'>{escape(about.title)}</div><div class='subtitle'>{escape(about.subtitle)}</div>"
        for heading, facts in about.sections.items():
            if facts:
                with_origins = any(fact.origin for fact in facts)
                rows = "".join(self._row(fact, with_origins) for fact in facts)
                page += f"<div class='heading'>{escape(heading.upper())}</div>" if heading else ""
                page += f"<table width='100%' cellspacing='0' cellpadding='1'>{rows}</table>"
        return page

    def _row(self, fact: Fact, with_origins: bool) -> str:
        label = escape(fact.label)
        if fact.place is not None:
            label = f"<a href='#{fact.place}'>{label}</a>"
        if fact.phase is not None:
            label = f"<span style='color:{self._theme.phases[fact.phase]}'>■</span>&nbsp;{label}"
        is_long = len(fact.value) > _LONG_VALUE
        span = 2 if with_origins and is_long and not fact.origin else 1
        style = "long" if is_long else "value"
        row = f"<td>{label}</td><td class='{style}' align='right' colspan='{span}'>{escape(fact.value)}</td>"
        if with_origins and span == 1:
            row += f"<td class='origin' align='right' valign='middle'>{escape(fact.origin)}</td>"
        return f"<tr>{row}</tr>"


def _style_sheet(theme: Theme) -> str:
    return f"""
    .title {{ font-size: 14px; font-weight: 600; }}
    .subtitle {{ color: {theme.muted}; margin-bottom: 6px; }}
    .heading {{ color: {theme.muted}; font-size: 10px; font-weight: 600; }}
    table {{ margin-bottom: 8px; }}
    .value {{ font-weight: 600; white-space: pre; }}
    .long {{ font-weight: 600; }}
    .origin {{ color: {theme.muted}; font-size: 10px; padding-left: 6px; }}
    a {{ color: {theme.accent}; text-decoration: none; }}
    """
