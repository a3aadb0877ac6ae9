"""The inject form. The five-node times are derived in docs/timing-model.md."""

import pytest
from PySide6.QtCore import Qt

LEFT = Qt.MouseButton.LeftButton


def test_the_form_injects_each_type(five):
    for kind, fields, formula_ns in (
        ("DMA", {"src": "dma1", "dst": "sram"}, 3 + 5 + 5),
        ("DMA read", {"src": "sram", "dst": "dma1"}, (3 + 5) + (3 + 3) + 5),
        ("Host write", {"dst": "0x00_00_01_0000000000"}, 2),  # no host chain here, so only the SRAM's overhead
        ("Host read", {"src": "hbm"}, 20),
    ):
        five.command("clear")
        five.window.form.type.setCurrentText(kind)
        five.fill(**fields, nbytes="1 kB")
        five.click_in(five.window.form.button)
        assert five.times(five.session.selection.transaction) == pytest.approx((formula_ns, formula_ns)), kind


def test_the_form_injects_a_burst(open_window):
    user = open_window("five_node")
    user.command("clear")
    user.window.form.pattern.setCurrentText("Burst")
    user.fill(src="dma0", dst="sram", nbytes="1 kB", count="3")
    user.press(Qt.Key.Key_Return, user.window.form.fields["count"])
    # One channel, so each waits for those before it.
    assert [user.times(f"burst1.{index}")[0] for index in range(3)] == pytest.approx([13, 26, 39])


def test_the_form_launches_on_the_clicked_group(open_window):
    user = open_window()
    user.window.form.type.setCurrentText("Kernel launch")
    for _ in range(2):
        user.double_click("sip0.cube15.pe2")
    user.command("tool-inject")
    user.click("sip0.cube15.pe2")
    user.fill(operator="flops: 4e6", read="", write="0")
    user.press(Qt.Key.Key_Return, user.window.form.fields["write"])
    result = user.session.runs.result
    # 10 + 4e6 / 4 TFLOPS to compute, and an empty write: 2 + 0.4 + 2 + 0.7 + 40.
    assert result.trace.transactions.pe_exec_ns[result.position_of["kernel_launch1"]] == pytest.approx(1010 + 45.1)


def test_a_mistake_in_the_form_is_explained_and_injects_nothing(open_window):
    user = open_window("five_node")
    user.fill(src="dma0", dst="hmb")
    user.press(Qt.Key.Key_Return, user.window.form.fields["dst"])
    assert user.window.form.verdict.text() == "To: five_node has no node 'hmb'; did you mean 'hbm'?"
    assert not user.session.document.draft.unsaved


def test_enter_injects_once_from_a_drop_down_and_hands_the_keys_to_the_chip(open_window):
    user = open_window("five_node")
    user.window.form.type.setCurrentText("DMA read")
    user.command("tool-inject")
    user.click("dma1")
    user.click("sram")
    user.press(Qt.Key.Key_Return, user.window.form.type)
    added = user.session.document.draft.workload.entries[5:]
    assert [(entry.spec.src, entry.spec.dst) for entry in added] == [("sram", "dma1")]
    assert user.window.focusWidget() is user.window.canvas
    assert user.window.route_preview.preview is None


def test_the_form_injects_an_uneven_all_to_all_and_a_gather(open_window):
    user = open_window("dgx1")
    form = user.window.form
    # Two NVLinks of 20 GB/s and 700 ns join gpu0 and gpu3.
    for kind, fields, nbytes in (
        ("All-to-all", {"sizes": "0, 4 kB; 80 kB, 0"}, 80_000),
        ("Gather", {"root": "gpu3", "nbytes": "80 kB"}, 40_000),
    ):
        user.command("clear")
        form.type.setCurrentText(kind)
        user.fill(ranks="gpu0, gpu3", **fields)
        user.click_in(form.button)
        assert user.times(user.session.selection.transaction)[0] == pytest.approx(700 + nbytes / 40), kind


def test_a_collectives_preview_ends_with_escape_and_stays_away(open_window):
    user = open_window("h100_sxm")
    form = user.window.form
    form.type.setCurrentIndex(form.type.findData("all_reduce"))
    assert user.window.route_preview.preview is not None
    user.command("deselect")
    user.session.document.set("node:pcie_bw=32e9")
    user.settle()
    assert user.window.route_preview.preview is None
