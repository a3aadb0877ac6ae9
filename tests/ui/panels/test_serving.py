"""Serving a model in the window, and opening its figures down to the links."""

import csv
import io
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from aisim_gui.cli.entry import main
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.ui.figures.files import as_csv
from aisim_gui.viewmodel.serving.lanes import STEPS_LANE
from aisim_gui.viewmodel.serving.model import Level
from tests.ui.figures.test_every_chart import check_view
from tests.ui.panel_driver import LEFT, tip

NS_PER_MS = 1e6
SLOW_MEMORY = "gpu:mem_bw=1 TB/s"


@pytest.fixture
def user(open_window):
    """A small model on two H100s, which a search compares with nothing else."""
    user = open_window("h100_sxm", "Qwen3-0.6B")
    serving = user.window.serving
    others = tuple(each.name for each in serving.operators.choices() if each.name != "h100_sxm")
    serving.operators.change(tp=2, isl=512, left_out=others)
    serving.change(concurrency=4, requests=12, osl=16, total_gpus=1, max_tpot_ms=3.0)
    return user


def click_at(user, plot, x, y):
    user.click_in(plot.viewport(), plot.position_of(x, y))


def click_cell(user, table, row):
    user.click_in(table.viewport(), table.position_of(row, 0))


def type_into(user, field, text):
    field.selectAll()
    user.qtbot.keyClicks(field, text)
    user.press(Qt.Key.Key_Return, field)


def crumbs(trail):
    return [crumb.text() for crumb in trail.crumbs if crumb.isVisible()]


def readings(panel):
    return {tile.caption.text().partition(",")[0]: tile.number.text() for tile in panel.tiles if tile.isVisible()}


def test_a_point_opens_down_to_a_collectives_links_and_the_breadcrumb_leads_back(user):
    search, seen = user.open_panel("search"), set()
    assert "Press Search" in search.plot.message
    type_into(user, search.controls.numbers["total_gpus"], "2")
    user.click_in(search.button)
    check_view(user, seen)
    point = search.model.searches["h100_sxm"].best
    assert point.layout in tip(search.plot, point.tokens_per_s_per_user, point.tokens_per_s_per_gpu)
    click_at(user, search.plot, point.tokens_per_s_per_user, point.tokens_per_s_per_gpu)

    panel = user.panel("serve")
    assert panel.isVisible() and panel.model.served.summary == point.summary
    assert crumbs(panel.trail) == ["Search", "Qwen3-0.6B on h100_sxm"]
    type_into(user, panel.controls.tp, "2")
    type_into(user, panel.controls.numbers["concurrency"], "3")
    assert crumbs(panel.trail) == ["Qwen3-0.6B on h100_sxm"]  # it is no longer the search's run
    check_view(user, seen)

    served = panel.model.served
    click_at(user, panel.run.timeline, served.requests.first_token_ms[7] * NS_PER_MS, 7.5)
    assert crumbs(panel.trail)[-1] == "Request 7"
    check_view(user, seen)

    step = int(served.chunks.step[served.chunks.request == 7][0])
    middle_ms = served.steps.start_ms[step] + served.steps.step_ms[step] / 2 - served.requests.arrival_ms[7]
    click_at(user, panel.request.timeline, middle_ms * NS_PER_MS, STEPS_LANE + 0.5)
    assert crumbs(panel.trail)[-1] == f"Step {step}"
    check_view(user, seen)

    row, all_reduce = next((at, each) for at, each in enumerate(panel.model.sheet.operators) if each.name == "ar_1")
    click_cell(user, panel.step.table, row)
    trail = user.window.served_trail.trail
    assert user.window.tabs.workspace == "analyse" and user.window.canvas.isVisible()
    assert crumbs(trail) == ["Qwen3-0.6B on h100_sxm", "Request 7", f"Step {step}", "ar_1"]
    assert user.session.selection.transaction == "ar_1.0" and "node0.switch" in user.inspected()
    assert user.times("ar_1.0")[0] == pytest.approx(all_reduce.each_ms * NS_PER_MS, rel=1e-3)

    user.click_in(trail.crumbs[Level.STEP])
    assert panel.step.isVisible() and panel.model.served is served and not trail.isVisible()
    user.click_in(panel.trail.crumbs[Level.RUN])
    assert panel.run.isVisible()
    assert {name for name, _ in seen} >= {"FrontPlot", "ServedTimeline", "SeriesPlot", "PercentilePlot", "StepView"}


def test_a_kv_transfer_takes_as_long_on_the_chip_as_it_did_in_the_run(user):
    panel = user.open_panel("serve")
    user.click_in(panel.controls.pools[True])
    panel.model.open_request(2)
    served, timeline = panel.model.served, panel.request.timeline
    lane = next(each for each in range(2, timeline.row_count) if timeline.label_of(each).text == "KV transfer")
    click_at(user, timeline, timeline.run_ns / 2, lane + 0.5)
    moved = served.transfers
    expected_ns = (moved.end_ms - moved.start_ms)[moved.request == 2] * NS_PER_MS
    assert user.session.selection.several == ("KV transfer", ("request2.0.2", "request2.1.3"))
    assert [user.times(name)[0] for name in user.session.selection.several[1]] == pytest.approx(expected_ns)
    assert user.window.served_trail.isVisible()
    user.drop(bundled("system")["h200_sxm"])
    assert not user.window.served_trail.isVisible()


def test_an_edit_of_the_system_withdraws_the_old_figures_and_is_searched_beside_its_file(user):
    search = user.open_panel("search")
    user.click_in(search.button)
    filed = search.model.searches["h100_sxm"]
    panel = user.open_panel("serve")
    before = panel.model.served.summary.tpot_ms
    shown = []
    panel.model.shown.connect(lambda: shown.append((panel.run.isVisible(), readings(panel)["tokens/s per GPU"])))
    user.session.document.set(SLOW_MEMORY)
    user.settle()
    assert shown[0] == (False, "…") and panel.run.isVisible()
    assert panel.model.served.summary.tpot_ms > before and "edited" in crumbs(panel.trail)[0]

    user.open_panel("search")
    edited, same = search.model.searches.values()
    assert same is filed and edited.points[0].tokens_per_s_per_user < filed.points[0].tokens_per_s_per_user
    assert search.answer.text().startswith("h100_sxm serves")


def test_a_cancelled_search_keeps_the_systems_that_are_done(user):
    search = user.open_panel("search")
    search.model.show_system("h200_sxm", True)
    search.model.found.connect(
        lambda: search.button.click() if search.button.text() == "Cancel" and search.model.searches else None
    )
    user.click_in(search.button)
    assert list(search.model.searches) == ["h100_sxm"] and "1 of 2 systems done" in search.answer.text()
    assert search.button.text() == "Search" and not search.plot.message
    type_into(user, search.controls.numbers["osl"], "8")
    assert not search.model.searches and search.plot.message


def test_a_csv_of_requests_is_served_followed_on_disk_and_kept_in_a_study(user, open_window, tmp_path, monkeypatch):
    (trace := tmp_path / "requests.csv").write_text("at_ms,isl,osl\n0,100,4\n500,200,1\n")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(trace), ""))
    user.window.serving.operators.change(mode="sol")  # `render` would load the tables into this process
    panel = user.open_panel("serve")
    user.click_in(panel.controls.arrivals["trace"])
    assert "choose a CSV" in panel.message.text()
    user.click_in(panel.controls.trace_button)
    assert "2 requests from requests.csv" in panel.setting.text()
    rows = list(csv.reader(io.StringIO(as_csv(user.window.figures.offers()[0].figure).decode())))
    assert ["Request 1", "queued", "500.0"] in [[lane, what, str(float(start))] for lane, what, start, _ in rows[1:]]
    panel.model.open_request(1)
    assert readings(panel)["time per output token"] == "none"

    trace.write_text("at_ms,isl,osl\n0,100,4\n500,200,1\n600,lots,1\n")
    user.qtbot.waitUntil(lambda: "requests.csv:4" in panel.message.text(), timeout=10_000)
    assert panel.message.isVisible() and not readings(panel)

    trace.write_text("at_ms,isl,osl\n0,100,4\n")
    user.session.files.save_study(study := tmp_path / "s.aisim", user.window.view_state.save())
    trace.unlink()
    reopened = open_window(study).panel("serve")
    assert reopened.isVisible() and reopened.model.served.requests.isl.tolist() == [100]
    assert replace(reopened.model.query, trace=trace) == panel.model.query
    assert main(["render", str(study), "--panel", "search", "--figure", "-o", str(out := tmp_path / "f.csv")]) == 0
    assert out.read_text().splitlines()[1].startswith("h100_sxm,tp 1,1,")


def test_weights_that_do_not_fit_and_an_overloaded_queue_are_said_plainly(user):
    panel = user.open_panel("serve")
    panel.model.change(requests=200)
    user.click_in(panel.controls.arrivals["rate"])
    assert not panel.notice.isVisible()
    type_into(user, panel.controls.numbers["rate"], "2000")
    assert "the queue keeps growing" in panel.notice.message.text()
    panel.controls.subject.setCurrentText("Llama-3.1-405B")
    panel.controls.subject.activated.emit(panel.controls.subject.currentIndex())
    user.settle()
    assert "GiB more to hold its" in panel.message.text() and not panel.run.isVisible()


def test_zooming_leaves_the_requests_in_view_and_a_percentile_opens_its_request(user):
    panel = user.open_panel("serve")
    timeline, requests = panel.run.timeline, panel.model.served.requests
    start, end = (timeline.position_of(timeline.run_ns * share, 1) for share in (0.02, 0.15))
    user.qtbot.mousePress(timeline.viewport(), LEFT, pos=start)
    user.qtbot.mouseMove(timeline.viewport(), end)
    user.qtbot.mouseRelease(timeline.viewport(), LEFT, pos=end)
    assert timeline.shown.tolist() == [0, 1, 2, 3] and panel.run.cache.x_scale.last == timeline.x_scale.last
    user.click_in(timeline.whole_button)
    assert timeline.row_count == 12
    click_at(user, panel.run.tpot, 100, 0.5 * requests.tpot_ms.max() * NS_PER_MS)
    assert requests.tpot_ms[panel.model.request] == requests.tpot_ms.max()
    assert panel.request.isVisible()
