from typing import get_args

import pytest

from aisim_gui.spec.topology.kinds import Family
from aisim_gui.ui.widgets.theme import THEMES


@pytest.mark.parametrize("name", THEMES)
def test_every_family_of_node_kinds_has_a_colour_of_its_own(name):
    colours = THEMES[name].families
    assert set(colours) == set(get_args(Family))
    assert len(set(colours.values())) == len(colours)
