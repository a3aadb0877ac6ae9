from pytest import approx

from aisim_gui.kernels.claims import checks_for, verify
from aisim_gui.kernels.ledger import append_records, ledger_path


def test_a_click_on_a_trade_off_runs_that_mapping(open_window, small_matmul):
    user = open_window()
    view = user.open_panel("kernel-lab").trade_offs
    point = [each for each in view.model.trade_offs.points if each.is_best][-1]
    assert point.executed.mapping.input == "fp32"
    user.click_in(view.plot.viewport(), view.plot.position_of(point.latency_ns, point.executed.max_relative))
    assert user.session.selection.transaction == "lab"
    assert user.times("lab")[0] == approx(view.plot.ringed.latency_ns, rel=0.05)

    shards = [{"pe": "sip0.cube0.pe0", "nbytes": 64}]
    gemm = {"op": "gemm", "m": 4, "n": 8, "k": 16}
    user.session.document.add({"id": "mine", "type": "kernel_launch", "operator": gemm, "args": [{"shards": shards}]})
    user.settle()
    user.click_in(view.selected)
    assert (view.shape.text(), view.model.trade_offs.kernel.shape) == ("4 × 8 × 16", (4, 8, 16))


def test_the_ledger_and_dispatch_views(open_window):
    records = verify(next(checks_for(["softmax"], ["cpu"], max_absolute=0)))
    append_records(ledger_path(), [records[0], records[1].model_copy(update={"kernel_revision_hash": "old"})])
    user = open_window("five_node")
    panel = user.open_panel("kernel-lab")
    assert "pe_compute" in panel.trade_offs.plot.message
    user.click_in(panel.views[1])
    assert [panel.ledger.table.topLevelItem(row).text(0) for row in range(2)] == ["pass, stale", "fail"]
    assert len(panel.ledger.plot.readings) == 7

    user.session.files.open(["chiplet"])
    user.click_in(panel.views[2])
    user.click_in(panel.measure)
    user.click_in(panel.apply)
    assert "overhead measured" in user.inspected()
    assert user.session.runs.chip.topology.nodes["sip0.cube0.pe0.pe_cpu"].spec.overhead_ns == round(
        panel.model.report.launch_overhead_ns
    )
