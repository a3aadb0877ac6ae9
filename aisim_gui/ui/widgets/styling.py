"""Fonts, and the palette and style sheet that apply a theme to Qt's own widgets.

A widget's `role` property picks its look. A label's role may be `heading`, `title`, `caption`, `muted` or `error`, and
a button's may be `primary`. The style sheet lists the roles of other widgets.
"""

from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication

from aisim_gui.spec.files.bundled import DATA_ROOT
from aisim_gui.ui.widgets.theme import Theme, blended

_FONTS = ["Inter", "Segoe UI", "SF Pro Text", "Helvetica Neue", "Noto Sans", "DejaVu Sans"]
ICONS = DATA_ROOT / "resources" / "icons"


def ui_font(pixels: int = 12, bold: bool = False) -> QFont:
    font = QFont(_FONTS)
    font.setPixelSize(pixels)
    font.setFeature(QFont.Tag("calt"), 0)  # otherwise Inter turns the x of an address into ×, and -> into an arrow
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return font


def selected_colour(theme: Theme) -> QColor:
    return blended(theme.accent, theme.panel, 0.22)


def apply_theme(application: QApplication, theme: Theme) -> None:
    sheet = _style_sheet(theme)
    if application.styleSheet() == sheet:
        return
    application.setStyle("Fusion")
    application.setFont(ui_font())
    role, palette = QPalette.ColorRole, QPalette(QColor(theme.raised), QColor(theme.panel))
    for colour, roles in (
        (theme.panel, (role.Window, role.Base)),
        (theme.raised, (role.AlternateBase, role.Button, role.ToolTipBase)),
        (theme.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Link, role.Accent)),
        (theme.on_accent, (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, blended(theme.muted, theme.panel, 0.6))
    application.setPalette(palette)
    application.setStyleSheet(sheet)
    application.setFont(ui_font())  # again, since a new sheet gives menus and lists the desktop's own fonts


def _style_sheet(t: Theme) -> str:
    chosen, hovered = selected_colour(t).name(), blended(t.text, t.panel, 0.07).name()
    disabled = blended(t.muted, t.panel, 0.6).name()
    down, up = ((ICONS / f"chevron_{way}.svg").as_posix() for way in ("down", "up"))
    large = f"* {{ font-size: {t.type_px(12)}px; }}" if t.type_scale > 1 else ""
    return f"""{large}
    QMainWindow, QMenuBar, QStatusBar, QToolBar {{ background: {t.window}; border: none; }}
    QToolBar {{ padding: 4px 8px; spacing: 6px; border-bottom: 1px solid {t.border}; }}
    QStatusBar {{ border-top: 1px solid {t.border}; }}
    QStatusBar::item {{ border: none; }}
    QMenuBar::item {{ padding: 4px 10px; background: transparent; }}
    QMenuBar::item:selected, QMenu::item:selected {{ background: {chosen}; color: {t.text}; border-radius: 4px; }}
    QMenu {{ background: {t.raised}; border: 1px solid {t.border}; padding: 4px; }}
    QMenu::item {{ padding: 5px 24px 5px 12px; }}
    QMenu::item:disabled {{ color: {disabled}; }}
    QMenu::separator {{ height: 1px; background: {t.border}; margin: 4px 6px; }}
    QSplitter::handle {{ background: {t.border}; }}
    QFrame[role="rule"] {{ background: {t.border}; border: none; max-height: 1px; }}
    QToolTip {{ background: {t.raised}; color: {t.text}; border: 1px solid {t.border}; padding: 5px; }}
    QLabel[role="heading"] {{ color: {t.muted}; font-size: {t.type_px(11)}px; font-weight: 600; }}
    QLabel[role="title"] {{ font-size: {t.type_px(14)}px; font-weight: 600; }}
    QLabel[role="caption"] {{ font-size: {t.type_px(15)}px; }}
    QLabel[role="muted"] {{ color: {t.muted}; }}
    QLabel[role="error"] {{ color: {t.error}; }}
    QFrame[role="problem"] {{
        background: {blended(t.error, t.panel, 0.12).name()}; border-top: 1px solid {t.error}; }}
    QFrame[role="notice"] {{ background: {chosen}; }}
    QFrame[role="strip"] {{ background: {t.window}; border-top: 1px solid {t.border}; }}
    QFrame[role="tools"] {{ background: {t.window}; border-bottom: 1px solid {t.border}; }}
    QFrame[role="tools"] QToolButton, QToolButton[role="part"] {{ padding: 3px 5px; }}
    QFrame[role="strip"] QComboBox {{ padding: 1px 6px; }}
    QDialog[role="popup"] {{ border: 1px solid {t.muted}; }}
    QPlainTextEdit[role="page"] {{ background: {t.panel}; border: none; border-radius: 0; padding: 0 2px; }}
    QSlider::groove:horizontal {{ height: 4px; background: {t.border}; border-radius: 2px; }}
    QSlider::handle:horizontal {{ width: 12px; margin: -4px 0; border-radius: 6px; background: {t.accent}; }}
    QSlider::handle:horizontal:focus {{ background: {t.text}; }}
    QSlider::handle:horizontal:disabled {{ background: {disabled}; }}
    QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
    QTabWidget::pane {{ border: none; border-top: 1px solid {t.border}; }}
    QTabBar {{ qproperty-drawBase: 0; }}
    QTabBar::tab {{ padding: 7px 10px; color: {t.muted}; border-bottom: 2px solid transparent; }}
    QTabBar[role="compact"]::tab {{ padding: 7px 6px; }}
    QTabBar::tab:hover {{ color: {t.text}; }}
    QTabBar::tab:selected {{ color: {t.text}; border-bottom-color: {t.accent}; }}
    QLineEdit, QComboBox, QAbstractSpinBox, QPushButton, QPlainTextEdit {{
        background: {t.raised}; border: 1px solid {t.border}; border-radius: 5px; padding: 3px 7px; }}
    QLineEdit:focus, QComboBox:focus, QAbstractSpinBox:focus, QPushButton:focus, QPlainTextEdit:focus {{
        border-color: {t.accent}; }}
    QComboBox {{ combobox-popup: 0; }}
    QComboBox::drop-down {{ border: none; width: 18px; }}
    QComboBox::down-arrow, QAbstractSpinBox::down-arrow {{ image: url("{down}"); width: 9px; height: 9px; }}
    QAbstractSpinBox::up-arrow {{ image: url("{up}"); width: 9px; height: 9px; }}
    QAbstractSpinBox::up-button, QAbstractSpinBox::down-button {{ border: none; width: 16px; }}
    QComboBox QAbstractItemView {{ background: {t.raised}; border: 1px solid {t.border}; }}
    QPushButton {{ padding: 4px 12px; }}
    QPushButton:hover, QToolButton:hover {{ background: {hovered}; }}
    QPushButton:checked, QToolButton:checked {{ background: {chosen}; }}
    QPushButton[role="primary"] {{
        background: {t.accent}; color: {t.on_accent}; border-color: {t.accent}; font-weight: 600; }}
    QPushButton:disabled {{ background: {t.raised}; color: {disabled}; border-color: {t.border}; }}
    QToolButton {{ border: none; border-radius: 5px; padding: 4px 6px; }}
    QToolButton[role="workspace"] {{ padding: 5px 12px; font-size: 13px; font-weight: 600; color: {t.muted}; }}
    QToolButton[role="workspace"]:checked, QToolButton[role="workspace"]:hover {{ color: {t.text}; }}
    QFrame[role="switch"] {{ background: {t.raised}; border: 1px solid {t.border}; border-radius: 6px; }}
    QFrame[role="switch"] QToolButton {{ padding: 3px 5px; color: {t.muted}; }}
    QFrame[role="switch"] QToolButton:checked {{ color: {t.text}; }}
    QToolButton[role="add"] {{ padding: 2px 4px; color: {t.accent}; }}
    QToolButton[role="add"]::menu-indicator {{ image: none; }}
    QListWidget[role="short"]::item {{ padding-left: 7px; }}
    QListWidget[role="short"] QLineEdit {{ padding: 0 4px; border-radius: 0; }}
    QToolButton:focus, QTabBar::tab:focus {{ background: {blended(t.accent, t.panel, 0.38).name()}; }}
    QAbstractItemView, QScrollArea, QTextBrowser {{ border: none; outline: none;
        selection-background-color: {chosen}; selection-color: {t.text}; }}
    QTreeView::item {{ padding: 3px 2px; }}
    QAbstractItemView::item:selected {{ background: {chosen}; color: {t.text}; }}
    QAbstractItemView[role="popup"] {{ background: {t.raised}; border: 1px solid {t.muted}; }}
    QListView[role="popup"]::item {{ padding: 3px 6px; }}
    QListView[role="popup"]::item:hover {{ background: {hovered}; }}
    QListView[role="cards"] {{ background: {t.window}; padding: 6px; }}
    QListView[role="cards"]::item {{ margin: 2px; padding: 6px; border: 1px solid transparent; border-radius: 7px; }}
    QListView[role="cards"]::item:hover:!selected {{ background: {hovered}; }}
    QListView[role="cards"]::item:selected {{ border-color: {t.accent}; }}
    QHeaderView::section {{ background: {t.panel}; color: {t.muted}; border: none;
        border-bottom: 1px solid {t.border}; padding: 4px 6px; }}
    QScrollBar {{ background: transparent; }}
    QScrollBar:vertical {{ width: 10px; }}
    QScrollBar:horizontal {{ height: 10px; }}
    QScrollBar::handle {{ background: {blended(t.muted, t.panel, 0.4).name()}; border-radius: 3px; margin: 2px; }}
    QScrollBar::handle:disabled {{ background: transparent; }}
    QScrollBar::handle:vertical {{ min-height: 24px; }}
    QScrollBar::handle:horizontal {{ min-width: 24px; }}
    QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
    QScrollBar::add-page, QScrollBar::sub-page {{ background: transparent; }}
    QProgressBar {{ background: {t.raised}; border: none; border-radius: 3px; max-height: 6px; }}
    QProgressBar::chunk {{ background: {t.accent}; border-radius: 3px; }}
    """
