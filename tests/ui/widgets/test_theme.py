from typing import get_args

import pytest
from PySide6.QtGui import QFont

from aisim_gui.spec.topology.kinds import Family
from aisim_gui.ui.widgets.styling import apply_theme
from aisim_gui.ui.widgets.theme import DARK, THEMES


@pytest.mark.parametrize("name", THEMES)
def test_every_family_of_node_kinds_has_a_colour_of_its_own(name):
    colours = THEMES[name].families
    assert set(colours) == set(get_args(Family))
    assert len(set(colours.values())) == len(colours)


def test_menus_keep_our_font_where_the_desktop_has_its_own(qapp, monkeypatch):
    set_sheet = qapp.setStyleSheet

    def set_sheet_as_on_windows(sheet):
        set_sheet(sheet)
        qapp.setFont(QFont("MS Shell Dlg"), "QMenuBar")

    set_sheet("")
    monkeypatch.setattr(qapp, "setStyleSheet", set_sheet_as_on_windows)
    apply_theme(qapp, DARK)
    assert qapp.font("QMenuBar").family() == "Inter"
