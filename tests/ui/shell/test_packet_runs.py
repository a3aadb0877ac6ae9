"""The window's views of a packet run."""

import pytest
from PySide6.QtCore import QPointF

from aisim_gui.viewmodel.completion.suggestions import completions
from aisim_gui.viewmodel.sweep_choices import chip_choices

# Two senders share the link a → b, which carries one flit of 16 B in each cycle of 1 ns.
LINE = """\
system: {flit_bytes: 16, buffer_flits: 8, vcs: 2}
nodes:
  s: {kind: pe_dma, count: 2}
  a: {kind: router, overhead_ns: 1}
  b: {kind: router, overhead_ns: 1}
  m: {kind: sram}
links:
  - {src: s*, dst: a, bw_gbs: 16}
  - {src: a, dst: b, bw_gbs: 16}
  - {src: b, dst: m, bw_gbs: 32}
"""
BOTH = "id,src,dst,nbytes\nx,s0,m,3200\ny,s1,m,3200\n"
# With one VC, each router's long packet holds the link that the packet before it needs next.
RING = """\
system: {engine: packets, vcs: 1, buffer_flits: 2, flit_bytes: 16, packet_bytes: 1024}
nodes:
  r: {kind: router, count: 3, overhead_ns: 1}
links:
  - {src: r0, dst: r1, bw_gbs: 16, directed: true}
  - {src: r1, dst: r2, bw_gbs: 16, directed: true}
  - {src: r2, dst: r0, bw_gbs: 16, directed: true}
"""
ROUND = "id,src,dst,nbytes,at_ns\nx,r0,r2,1024,0\ny,r1,r0,1024,0\nz,r2,r1,1024,{}\n"
CYCLE = {"r0->r1", "r1->r2", "r2->r0"}


@pytest.fixture
def packets(open_window, files):
    user = open_window(*files(LINE, BOTH))
    user.click_in(user.window.toolbar.engines["packets"])
    return user


def test_the_card_offers_packets_for_a_shared_link_between_routers_and_compares_the_runs(open_window, files):
    user = open_window(*files(LINE, BOTH))
    card, session = user.window.verdict, user.session
    assert card.routers.words == "Try packets" and card.routers.isVisible()
    user.click_in(card.routers)
    assert user.window.toolbar.engines["packets"].isChecked() and not card.routers.isVisible()
    assert user.window.tabs.current.id == "compare"
    assert list(session.results.difference().changes) == ["engine flows → packets"]
    user.command("undo")
    assert user.window.toolbar.engines["flows"].isChecked()
    session.document.remove([1])  # the link is still full, but nothing shares it
    user.settle()
    assert not card.routers.isVisible()


def test_the_toolbar_fits_beside_the_size_of_a_system(open_window):
    toolbar = open_window("h100_sxm").window.toolbar
    assert toolbar.gpus.isVisible() and toolbar.search.isVisible() and toolbar.search.geometry().right() < 1366


def test_a_workload_too_large_for_packets_is_refused_with_a_way_back(open_window, files):
    user = open_window(*files(LINE, "id,src,dst,nbytes\nx,s0,m,16000000000\n"))  # 1e9 flits on each of 3 links
    user.command("engine-packets")
    assert "3,000,000,000" in user.window.banner.message.text()
    user.click_in(user.window.banner.use_flows)
    assert user.session.runs.current and not user.window.banner.isVisible()


def test_playback_shows_the_buffers_that_fill_before_the_shared_link(packets):
    canvas, places = packets.window.canvas, packets.session.runs.chip.place_names
    packets.session.selection.set_playhead(200)
    canvas.grab()
    # Each input of `a` drains at half the rate at which it could fill. Nothing holds up the flits in `b`.
    shown = canvas.item.painter.place_loads
    assert min(shown[places["s0->a"]], shown[places["s1->a"]]) > 0.5 > shown[places["a->b"]]
    assert "of 16 flits buffered" in canvas.tooltip_at(QPointF(canvas.position_of("a")))
    assert "buffer_fill" in canvas.figure(packets.window.appearance.theme).columns


def test_the_first_flit_has_a_row_for_each_hop_which_selects_its_link(packets):
    panel, selection = packets.open_panel("formula"), packets.session.selection
    selection.select(transaction="y")
    packets.click_in(panel.first_flit)
    plot, (columns, rows) = panel.journey, panel.journey.figure_data()
    assert plot.isVisible() and not panel.waterfall.isVisible()
    assert [(row[0], row[columns.index("pipeline_ns")]) for row in rows] == [("s1->a", 1), ("a->b", 1), ("b->m", 1)]
    point = QPointF(5, plot.y_scale.pixel(1.5))
    assert "1 ns (1 cycle) in the pipeline" in plot.tip_at(point)
    plot.click(point)
    packets.settle()
    assert (selection.place, plot.chosen_row) == (packets.session.runs.chip.place_names["a->b"], 1)
    packets.command("engine-flows")
    assert panel.waterfall.isVisible() and not panel.first_flit.isVisible()


def test_the_inspector_shows_and_edits_the_routers_keys(packets):
    words = " ".join(packets.inspected().split())
    assert "Clock 1 GHz default Flit size 16 B chip.yaml:1 Packet size 64 B default VCs 2 chip.yaml:1" in words
    assert "WAITING BY CAUSE" in words
    packets.follow_link("8 flits")
    form = packets.window.changes.form
    packets.qtbot.keyClicks(form.fields["buffer_flits"], "12\r")
    packets.settle()
    assert "buffer_flits: 12" in packets.session.document.design.text
    packets.session.document.set("a:vcs=3")
    packets.settle()
    packets.select("a")
    assert "VCs 3 chip.yaml:4 Buffer depth 12 flits system" in " ".join(packets.inspected().split())
    values = {choice.parameter: choice.values for choice in chip_choices(packets.session.runs.chip)}
    assert (values["system:vcs"], values["system:buffer_flits"]) == ("1, 2, 4, 8", "3, 6, 12, 24, 48")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("system:\n  buf", "buffer_flits"), ("system:\n  engine: p", "packets"), ("nodes:\n  r: {kind: router, v", "vcs")],
)
def test_the_editor_completes_the_routers_keys(typed, offered):
    assert completions(typed, "").options[0].text == offered


def lit_links(user, places):
    return {name for place in places if "->" in (name := user.session.runs.chip.fabric.names[place])}


def test_a_deadlock_lights_its_cycle_until_it_is_mended(open_window, files):
    user = open_window(*files(RING, ROUND.format(0)))
    assert lit_links(user, user.session.runs.deadlock) == CYCLE and user.window.canvas.item.lit
    assert user.window.banner.use_flows.isVisible()
    user.session.document.set("system:vcs=2")
    user.settle()
    assert user.session.runs.current and not user.window.canvas.item.lit


def test_a_run_that_could_have_deadlocked_says_so_and_lights_the_cycle_on_request(open_window, files):
    user = open_window(*files(RING, ROUND.format(1000)))
    assert user.window.verdict.routers.words == "Can deadlock" and "can deadlock" in user.inspected()
    with user.qtbot.waitSignal(user.window.verdict.places_chosen) as chosen:
        user.click_in(user.window.verdict.routers)
    assert lit_links(user, chosen.args[0]) == CYCLE and user.window.canvas.item.lit
