"""The Fabric panel."""

import pytest
from PySide6.QtWidgets import QFileDialog

from aisim_gui.ui.widgets.theme import LIGHT

# With one VC, the shortest routes round a ring can deadlock.
RING = """
system: {vcs: 1, buffer_flits: 2, flit_bytes: 16, packet_bytes: 128, traffic: tornado, traffic_rate: 0.01}
templates:
  tile:
    nodes: {core: {kind: cpu}, router: {kind: router, overhead_ns: 1}}
    links: [{src: core, dst: router, bw_gbs: 16, latency_ns: 1}]
nodes: {tile: {template: tile, count: 8}}
links: [{connect: ring, among: tile*.router, bw_gbs: 16, latency_ns: 1}]
"""


@pytest.fixture(autouse=True)
def _short_runs(monkeypatch):
    monkeypatch.setattr("aisim_gui.viewmodel.load_curves._EFFORT", 0.03)


@pytest.fixture
def ring(open_window, tmp_path):
    (path := tmp_path / "ring.yaml").write_text(RING)
    return open_window(path)


def _choose(user, chart, text):
    chart.traffic.setCurrentIndex(position := chart.traffic.findText(text))
    chart.traffic.activated.emit(position)
    user.settle()


def _click(user, plot, curve, point):
    user.click_in(plot.viewport(), plot.position_of(*plot.place_of(curve, point)))


def test_a_matrix_cell_previews_its_route_and_latency_colours_the_chip(five):
    panel = five.open_panel("fabric")
    five.click_in(panel.heat.viewport(), panel.heat.position_of(0, 1))
    assert five.window.route_preview.preview.headline.startswith("Formula") and five.window.route_preview.source == 1
    five.select("dma0")
    five.command("latency-from-here")
    assert five.window.canvas.item.tint.values[:5].tolist() == [2, 9, 5, 30, 8]


def test_a_point_selects_its_deadlock_or_becomes_a_workload(ring):
    plot = ring.open_panel("fabric").load.plot
    flows, packets = plot.curves
    # Each link of the ring carries three senders. A route has 5 wires and 4 routers, of 1 ns each.
    assert flows.saturation <= 1 / 3 + 1e-9 and flows.zero_load_ns == pytest.approx(5 + 4 + 128 / 16)
    columns, rows = plot.figure_data()
    states = {(row[0], row[-1]) for row in rows}
    assert "p99_ns" in columns and ("packets", "deadlocked") in states and ("flows", "deadlocked") not in states
    assert plot.figure(LIGHT).title == "Latency under tornado traffic"

    _click(ring, plot, packets, packets.points[-1])
    assert len(ring.session.selection.parts) == 8
    _click(ring, plot, flows, point := flows.points[-1])
    assert list(ring.session.inputs.workloads) == ["tornado at 0.01", f"tornado at {point.rate:.3g}"]
    _click(ring, plot, packets, packets.points[0])
    assert ring.session.runs.result.trace.routers
    assert plot.curves[0] is flows  # a pattern's curves do not depend on the workload or the engine switch


def test_the_choice_of_traffic_is_explained_if_refused_and_kept_in_a_study(five, open_window, tmp_path, monkeypatch):
    chart = five.open_panel("fabric").load
    assert chart.traffic.currentText() == "This run's transfers" and len(chart.plot.curves) == 2
    (table := tmp_path / "table.txt").write_text("0 1 0.01\n0 7 0.01\n")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(table), ""))
    _choose(five, chart, "Noxim table…")
    assert chart.plot.message.startswith("No curve: table.txt:2: dst: there is no node 7")
    table.write_text("0 1 0.01\n")
    _choose(five, chart, "Noxim table…")
    assert chart.traffic.currentText() == "table.txt"
    assert [curve.traffic for curve in chart.plot.curves] == ["table.txt"] * 2
    _choose(five, chart, "transpose")
    assert chart.plot.message == "No curve: transpose needs a square number of senders, and this chip has 2."
    five.session.files.save_study(tmp_path / "five.aisim", five.window.view_state.save())
    assert open_window(tmp_path / "five.aisim").panel("fabric").load.traffic.currentText() == "transpose"


def test_the_choice_of_traffic_survives_a_save_before_the_panel_is_shown(five, open_window, tmp_path):
    _choose(five, five.open_panel("fabric").load, "transpose")
    five.open_panel("timeline")
    five.session.files.save_study(tmp_path / "five.aisim", five.window.view_state.save())
    assert open_window(tmp_path / "five.aisim").window.view_state.save().load_traffic == "transpose"


def test_flows_have_a_curve_when_the_transfers_are_too_long_for_packets(five):
    five.session.document.set("workload:*:nbytes=1 GiB")
    five.settle()
    chart = five.open_panel("fabric").load
    assert [curve.engine for curve in chart.plot.curves] == ["flows"]
    assert chart.note.isVisible() and chart.note.text().startswith("No curve for packets: these transfers average")


def test_hiding_the_panel_stops_the_measuring(five):
    five.window.tabs.show_panel("fabric")
    model = five.panel("fabric").load.model
    five.qtbot.waitUntil(lambda: model.busy)
    five.window.tabs.show_panel("timeline")
    assert not model.busy
