import pytest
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


@pytest.mark.parametrize("die", ["mine (design)", "tpu_v4_die"])
def test_a_study_keeps_the_four_times_and_their_die(open_window, tmp_path, save_to, die):
    (tmp_path / "mine.yaml").write_text(DIE)
    (tmp_path / "ops.yaml").write_text("operators: [{op: gemm, m: 64, n: 64, k: 64}]")
    user = open_window(tmp_path / "mine.yaml", tmp_path / "ops.yaml")
    views = user.open_panel("operators").page.views
    user.click_in(views.four_times)
    views.die.activated.emit(views.die.findText(die))
    study = save_to(tmp_path / "s.aisim")
    user.command("save-study")
    views = open_window(study).panel("operators").page.views
    assert views.four_times.isChecked() and views.die.currentText() == die
