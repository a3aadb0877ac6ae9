from aisim_gui.ui.charts.axes import log_ticks, round_ticks


def test_ticks_are_round():
    assert round_ticks(3, 27, 5) == [5, 10, 15, 20, 25]
    assert log_ticks(80, 200_000, 3) == [100, 1000, 10_000, 100_000]
