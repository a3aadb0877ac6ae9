"""The chip in the real window. The five-node times are derived in docs/timing-model.md."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

LEFT = Qt.MouseButton.LeftButton


def test_open_inject_select_and_drill_in(open_window):
    user = open_window()
    window, session = user.window, user.session
    assert window.verdict.bound.words == "Bound by HBM (sip1.cube10.hbm0)"

    user.command("tool-inject")
    user.click("sip0.cube12.pe0")
    user.point_at("sip0.cube13.hbm0")
    # Wire: (4 + 16 + 7) mm × 0.1 + 4 = 6.7. Overhead: 2 + 2 + 2 + 40 = 46. Drain: 65,536 / 128 = 512.
    assert window.route_preview.preview.headline == "Formula 564.7 ns"
    assert window.route_preview.preview.parts == "6.7 ns wire + 46 ns overhead + 512 ns drain at 128 GB/s"

    user.press(Qt.Key.Key_Return)
    assert user.times("dma1") == pytest.approx((564.7, 564.7))
    assert session.selection.transaction == "dma1"
    assert "sip0.cube13.noc" in user.inspected()
    assert window.isWindowModified()

    user.command("tool-select")
    user.click("sip1.cube10.hbm0")  # at this size, a cube is one block
    assert (session.selection.group, window.hierarchy.currentIndex().data()) == ("sip1.cube10", "cube10")

    user.double_click("sip1.cube10.hbm0")
    assert user.crumbs() == ["chiplet", "sip1"]
    user.double_click("sip1.cube10.hbm0")
    assert user.crumbs() == ["chiplet", "sip1", "cube10"]
    assert window.canvas.minimap.isVisible()
    user.click("sip1.cube10.hbm0")
    assert session.selection.place == session.runs.chip.fabric.place_of["sip1.cube10.hbm0"]
    assert window.hierarchy.currentIndex().data() == "hbm0"
    user.double_click("sip1.cube10.pe3")
    user.click("sip1.cube10.pe3.pe_compute")
    assert "4 TFLOPS" in user.inspected()

    user.command("drill-out")
    user.command("drill-out")
    assert user.crumbs() == ["chiplet", "sip1"]
    user.qtbot.mouseClick(window.strip.breadcrumb.crumbs[0], LEFT)
    user.settle()
    assert user.crumbs() == ["chiplet"]
    assert not window.canvas.minimap.isVisible()


def test_a_second_click_pins_the_target(open_window):
    user = open_window("five_node")
    user.command("tool-inject")
    user.click("dma1")
    user.click("sram")
    user.point_at("hbm")
    assert [user.window.form.fields[end].text() for end in ("src", "dst")] == ["dma1", "sram"]
    user.command("deselect")
    assert user.window.route_preview.preview is None
    assert not user.window.form.button.isEnabled()


def test_a_link_is_selected_in_its_busier_direction(open_window):
    user = open_window("five_node")
    canvas = user.window.canvas
    user.qtbot.mouseClick(user.chip, LEFT, pos=(canvas.position_of("noc") + canvas.position_of("hbm")) / 2)
    assert user.session.runs.chip.fabric.names[user.session.selection.place] == "noc->hbm"
    text = user.inspected()
    # 50 kB in 743 ns, of 100 GB/s.
    assert all(part in text for part in ("100 GB/s", "five_node.yaml:18", "67%", "default"))


def test_zooming_out_never_loses_the_chip(open_window):
    user = open_window()
    canvas = user.window.canvas
    for _ in range(30):
        canvas.zoom(0.7, QPointF(*user.session.runs.chip.floorplan.rect(1)[:2]))
    assert all(user.chip.rect().contains(canvas.position_of(package)) for package in ("sip0", "sip1"))


def test_markup_in_a_name_stays_text(open_window, tmp_path):
    (tmp_path / "odd.yaml").write_text("nodes:\n  <b>x</b> & y: {kind: hbm}\n")
    user = open_window(tmp_path / "odd.yaml")
    position = QPointF(user.window.canvas.position_of("<b>x</b> & y"))
    assert "&lt;b&gt;x&lt;/b&gt; &amp; y" in user.window.canvas.tooltip_at(position)
    user.click("<b>x</b> & y")
    assert user.inspected().startswith("<b>x</b> & y")


def test_playback_steps_scrubs_and_plays(five):
    bar, selection = five.window.playback, five.session.selection
    five.click_in(bar.on)
    assert (selection.playhead_ns, len(five.window.canvas.moment.draining_route)) == (30, 1)
    five.qtbot.keyClick(bar.scrubber, Qt.Key.Key_End)
    assert selection.playhead_ns == five.session.runs.result.makespan_ns
    five.click_in(bar.play_button)
    five.qtbot.waitUntil(lambda: 0 < selection.playhead_ns < five.session.runs.result.makespan_ns)
    five.click_in(bar.stop_button)
    assert (bar.playing, five.window.canvas.moment) == (False, None)


def test_a_change_of_a_parameter_keeps_the_users_place_and_draws_as_a_fresh_window_does(open_window, tmp_path):
    user = open_window()
    tree, place = user.window.hierarchy, user.session.runs.chip.fabric.place_of["sip1.cube10.hbm0"]
    user.session.selection.select(place=place)
    unfolded = tree.model().index_of(user.session.runs.chip.floorplan.group_named["sip0.cube3"])
    tree.expand(unfolded)
    first = user.chip.grab().toImage()
    for bw_gbs in (20, 30):
        user.session.document.set(f"params:hbm_bw={bw_gbs}")
        user.settle()
        assert f"{bw_gbs} GB/s" in user.inspected()
    assert tree.isExpanded(unfolded)
    assert user.session.selection.place == place

    (saved := tmp_path / "chiplet.yaml").write_text(user.session.document.design.text)
    fresh = open_window(saved, "chiplet_tour")
    fresh.session.selection.select(place=place)
    pictures = [first, *(each.chip.grab().toImage() for each in (user, fresh))]
    before, kept, drawn = (np.frombuffer(each.constBits(), np.uint8).astype(int) for each in pictures)
    assert np.abs(kept - drawn).max() <= 32 < np.abs(kept - before).max()  # a layer blends its edges a little apart


def test_a_highlight_draws_no_link_inside_a_closed_group(open_window):
    user = open_window("mi300x")
    fabric, pictures = user.session.runs.chip.fabric, []
    unit = fabric.place_of["iod0.xcd0.cu0.pe_dma"]
    inner = [
        place
        for place, hop in fabric.hops.items()
        if all("iod0.xcd0." in fabric.names[end] for end in (hop.start, hop.end))
    ]
    for places in ([unit], [unit, *inner[::2]]):
        user.window.canvas.light_places(places)
        pictures.append(user.chip.grab().toImage())
    assert pictures[0] == pictures[1]
