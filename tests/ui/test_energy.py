"""Energy in a real window. On five_node, a bit from a DMA engine to the HBM costs 6 pJ, of which the HBM takes 4."""

from pytest import approx

from aisim_gui.ui.widgets.theme import LIGHT
from aisim_gui.viewmodel.inspector.descriptions import describe


def facts(user, section):
    runs = user.session.runs
    return {
        fact.label: fact.value for fact in describe(runs.chip, runs.result, user.session.selection).sections[section]
    }


def test_the_map_and_the_inspector_follow_an_edit(five):
    five.command("energy-map")
    hbm = five.session.runs.chip.fabric.place_of["hbm"]
    assert five.window.canvas.item.tint.values[hbm] == approx(50_000 * 8 * 4)
    assert facts(five, "Energy")["In hbm"] == "1.6 µJ"
    five.session.document.set("hbm:pj_per_bit=16 pJ/B")
    five.settle()
    assert five.window.canvas.item.tint.high == "800 nJ"
    five.session.selection.select(transaction="alone")
    assert facts(five, "Energy")["Total"] == "320 nJ"


def test_a_chip_without_figures_says_so_on_the_map(open_window, files):
    user = open_window(*files())
    user.command("energy-map")
    assert "pj_per_bit" in user.window.canvas.item.tint.remedy and not facts(user, "Energy")


def test_a_sweep_plots_energy(five):
    panel = five.open_panel("sweep")
    panel.parameters[0].setText("hbm:pj_per_bit")
    panel.values[0].setText("2, 4")
    five.click_in(panel.button)
    five.qtbot.waitUntil(lambda: panel.results.metrics["energy_pj"].isVisible() and not panel.busy)
    five.click_in(panel.results.metrics["energy_pj"])
    assert panel.results.answer.text().endswith("up to 2.412 µJ")
    assert [row[-2] for row in panel.results.curves.figure(LIGHT).rows()] == approx([1_612_000, 2_412_000])


def test_before_and_after_compares_energy(five):
    # 50 kB pass the HBM, so 2 pJ/bit less saves 800 nJ.
    five.session.document.set("hbm:pj_per_bit=2")
    five.settle()
    assert five.open_panel("compare").energy.text() == "Energy 2.41 µJ → 1.61 µJ (−33.2%)"
