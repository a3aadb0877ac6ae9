from PySide6.QtCore import Qt

from aisim_gui.design.families.catalogue import FAMILIES


def retype(user, field, text):
    field.selectAll()
    user.qtbot.keyClicks(field, text)
    user.settle()


def click_family(user, name):
    families = user.window.new_chip.dialog.families
    user.click_in(families.viewport(), families.visualItemRect(families.item(list(FAMILIES).index(name))).center())


def test_a_chip_is_made_and_another_derived_after_the_study_is_reopened(open_window, tmp_path):
    user = open_window("five_node")
    user.command("new-chip")
    dialog = user.window.new_chip.dialog
    fields = dialog.form.fields
    # 16 tiles of 4 nodes and 3 half-pitch links, 24 mesh links, and 4 stacks one pitch out
    assert dialog.summary.text() == "68 nodes · 76 links · 156 mm of wire"
    assert (dialog.note.text(), fields["radix"].isVisible()) == ("", False)

    retype(user, fields["link_bw"], "5 ns")
    assert dialog.problem.text().startswith("Link bandwidth: '5 ns' is a time")
    retype(user, fields["link_bw"], "32")
    retype(user, fields["tiles"], "13")
    user.press(Qt.Key.Key_Return, fields["tiles"])
    assert dialog.isVisible() and not dialog.create_button.isEnabled()
    assert [button.text() for button in dialog.remedies if button.isVisible()] == ["Use 12 tiles", "Use 14 tiles"]
    user.click_in(dialog.remedies[0])
    user.click_in(dialog.yaml_button)
    text = dialog.yaml.toPlainText()
    assert "name: mesh_12\n" in text and "link_bw: 32 GB/s" in text
    user.click_in(dialog.create_button)
    assert (user.session.document.design.text, user.window.tabs.current.workspace) == (text, "design")
    assert len(user.session.runs.result.trace.transactions.total_ns) == 12 * 4

    user.session.document.set_text(text.replace("hbm_bw: 256", "hbm_bw: 410"))
    user.settle()
    user.session.files.save_study(tmp_path / "choice.aisim", user.window.view_state.save())
    user = open_window(tmp_path / "choice.aisim")
    user.command("new-chip")
    dialog = user.window.new_chip.dialog
    assert (dialog.note.text(), dialog.form.name.text()) == ("Starts with the settings of mesh_12.", "mesh_12_2")
    click_family(user, "torus")
    user.click_in(dialog.create_button)
    topology = user.session.runs.chip.topology
    assert list(user.session.inputs.designs) == ["mesh_12", "torus_12"]
    assert (topology.nodes["hbm0"].spec.bw_gbs, len(topology.links)) == (410, 12 * 3 + 24 + 4)

    user.command("new-chip")
    retype(user, dialog.form.name, "mesh_12")
    assert "already called" in dialog.problem.text()
    retype(user, dialog.form.name, "Plan <b>")
    click_family(user, "crossbar")
    user.press(Qt.Key.Key_Return, dialog.families)
    assert user.session.inputs.design_name == "Plan <b>" and "xbar" in user.session.runs.chip.topology.nodes
