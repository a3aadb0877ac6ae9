from pytest import approx

from tests.experiments.test_operator_times import DIE, GEMM_MS


def test_the_open_design_is_a_die_with_its_edits(open_window, tmp_path):
    (tmp_path / "die.yaml").write_text(DIE)
    (tmp_path / "ops.yaml").write_text("operators: [{op: gemm, m: 1024, n: 1024, k: 1024}]")
    user = open_window(tmp_path / "die.yaml", tmp_path / "ops.yaml")
    page = user.open_panel("operators").page
    user.click_in(page.views.four_times)
    assert page.times.answer.die_name == "h100_die"
    page.views.die.activated.emit(1)
    user.session.document.set("*.pe_compute:bfloat16_tc_flops=5e11")
    user.settle()
    assert page.times.answer.operators[0].simulated.latency_ms == approx(2 * GEMM_MS, rel=0.01)

    user.click_in(page.views.buttons["measured"])
    curves = {curve.name: curve for curve in page.chart_view.curves[0].chart.series}
    assert curves.keys() >= {"SOL", "measured", "empirical", "die"}

    user.click_in(page.views.buttons["operators"])
    user.click_in(page.breakdown.open_button)
    assert user.window.tabs.workspace == "analyse"
    assert user.session.runs.result.makespan_ns == approx(2 * GEMM_MS * 1e6, rel=0.01)
