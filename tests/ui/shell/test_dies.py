"""Opening a GPU into its die in the window, and the sources of a die's figures."""

from PySide6.QtCore import Qt


def test_a_double_click_opens_a_gpus_die_and_both_keep_their_edits(open_window):
    user = open_window("h100_sxm")
    session, back = user.session, user.window.strip.back_button
    session.document.set("node:intra_node_bw=100 GB/s")
    user.settle()
    outside_ns = session.runs.result.makespan_ns
    assert not back.isVisible() and not user.window.commands["open-die"].isEnabled()

    user.double_click("node0.gpu3")
    assert (session.inputs.design_name, session.inputs.workload_name) == ("h100_die", "h100_die_tour")
    assert session.runs.result.makespan_ns and back.text() == "← Back to h100_sxm"

    user.select("l2_0")
    assert "l2_size\n50 MiB\nsourced: NVIDIA, both halves" in user.inspected()
    assert "Capacity\n25 MiB\nsourced, line" in user.inspected()
    session.document.set("params:l2_size=25 MiB")
    user.settle()
    assert "l2_size\n25 MiB\nedited" in user.inspected()

    user.qtbot.mouseClick(back, Qt.MouseButton.LeftButton)
    user.settle()
    assert session.runs.result.makespan_ns == outside_ns and not back.isVisible()

    user.select("node0.gpu5")
    user.follow_link("Open die")
    assert list(session.inputs.designs) == ["h100_sxm", "h100_die"]
    assert session.runs.chip.topology.nodes["l2_0"].spec.capacity_bytes == 12.5 * 2**20
