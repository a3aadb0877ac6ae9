"""Editing with the mouse and keyboard in the real window. In five_node, the nodes lie on a grid of 6 by 4 mm."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication
from pytest import approx

from aisim_gui.design.edits.operations import AddNode
from aisim_gui.viewmodel.canvas.tools import Part

LEFT, KEY, MODIFIER = Qt.MouseButton.LeftButton, Qt.Key, Qt.KeyboardModifier


class Designer:
    """Sends events to the window, so that Qt routes them as it does a user's."""

    def __init__(self, user):
        self.user, self.window, self.qtbot = user, user.window, user.qtbot
        self.window.tabs.show_workspace("design")
        self.qtbot.wait(1)

    @property
    def topology(self):
        return self.user.session.runs.chip.topology

    @property
    def selected(self):
        return set(self.user.session.selection.part_names(self.user.session.runs.chip))

    def at(self, name):
        return self.user.chip.mapTo(self.window, self.window.canvas.position_of(name))

    def part(self, *part):
        button = self.window.parts.buttons[Part(*part)]
        return button.mapTo(self.window, button.rect().center())

    def drag(self, start, end, modifier=MODIFIER.NoModifier):
        handle = self.window.windowHandle()
        self.qtbot.mousePress(handle, LEFT, modifier, start)
        for point in ((start + end) / 2, end) if start != end else ():
            self.qtbot.wait(12)  # pyqtgraph drops faster moves
            self.qtbot.mouseMove(handle, point)
        self.qtbot.mouseRelease(handle, LEFT, modifier, end)
        self.user.settle()

    def click(self, point, modifier=MODIFIER.NoModifier):
        self.drag(point, point, modifier)

    def right_click(self, name):
        point = self.window.canvas.position_of(name)
        QApplication.sendEvent(self.user.chip, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, point))
        actions = {action.text(): action for action in self.window.canvas.menu.shown.actions()}
        self.window.canvas.menu.shown.close()
        return actions


@pytest.fixture
def designer(five):
    return Designer(five)


def test_a_part_is_dropped_linked_moved_and_undone_and_nothing_else_moves(designer):
    user, at, original = designer.user, designer.at, designer.user.session.document.design
    before = {name: at(name) for name in designer.topology.nodes}
    spot = QPoint(at("noc").x() + 3, at("sram").y() + 20)
    designer.drag(designer.part("hbm"), spot + QPoint(0, -17))
    new = designer.topology.nodes["hbm1"]
    assert (new.pos_mm[0], new.spec.overhead_ns, designer.selected) == (6, 20, {"hbm1"})
    assert new.pos_mm[1] == approx(4, abs=0.6) and designer.window.canvas.tools.part is None

    designer.drag(at("hbm1"), QPoint(at("noc").x() - 2, at("hbm").y() - 3))
    assert designer.topology.nodes["hbm1"].pos_mm == (6, 0)
    user.command("tool-link")
    designer.drag(at("hbm1"), at("noc"))
    designer.click(at("dma0"))
    designer.click(at("sram"))
    text = user.session.document.design.text
    assert "  - {src: hbm1, dst: noc, bw_gbs: 100, distance_mm: 2}\n  - {src: dma0, dst: sram" in text
    assert all((at(name) - point).manhattanLength() <= 2 for name, point in before.items())
    for _ in range(4):
        user.command("undo")
    assert user.session.document.design == original
    assert all((at(name) - point).manhattanLength() <= 2 for name, point in before.items())


def test_several_parts_are_set_copied_nudged_and_deleted_together(designer):
    user, at, window = designer.user, designer.at, designer.window
    designer.click(at("hbm"))
    assert window.route_preview.source is None and not window.form.isVisible()
    designer.click(at("noc"), MODIFIER.ShiftModifier)
    designer.right_click("hbm")["Edit a parameter…"].trigger()
    fields = window.changes.form.fields
    fields["Parameter"].setCurrentText("overhead_ns")
    fields["Value"].setText("7")
    user.press(KEY.Key_Return, fields["Value"])
    assert [node.spec.overhead_ns for node in designer.topology.nodes.values()] == [2, 2, 7, 7, 2]

    user.command("duplicate-parts")
    assert designer.selected == {"noc1", "hbm1"}
    assert [(link.src, link.dst) for link in designer.topology.links[4:]] == [("noc1", "hbm1")]
    x, y = designer.topology.nodes["hbm1"].pos_mm
    user.press(KEY.Key_Right)
    assert designer.topology.nodes["hbm1"].pos_mm == approx((x + 0.5, y))
    user.press(KEY.Key_Delete)
    assert "1:" not in user.session.document.design.text.replace("dma1:", "")

    user.command("whole")
    corner = user.chip.mapTo(window, QPoint(2, 2))
    designer.drag(corner, QPoint(at("noc").x(), corner.y() + user.chip.height() - 5), MODIFIER.ShiftModifier)
    assert designer.selected == {"dma0", "dma1"}
    user.press(KEY.Key_Delete)
    assert (list(designer.topology.nodes), user.session.runs.result) == (["noc", "hbm", "sram"], None)
    assert "dma0" in window.banner.message.text()


def test_in_analyse_a_drag_pans_and_the_link_tool_returns_to_design(designer):
    user, at, window = designer.user, designer.at, designer.window
    window.tabs.show_workspace("analyse")
    user.qtbot.wait(1)
    start = at("hbm")
    designer.drag(at("noc"), at("noc") + QPoint(60, 0))
    assert at("hbm").x() > start.x() + 20 and not user.session.document.history.earlier
    designer.right_click("dma1")["Inject from here"].trigger()
    assert window.form.isVisible() and window.form.fields["src"].text() == "dma1"
    user.command("tool-link")
    assert (window.tabs.workspace, window.form.isVisible(), window.route_preview.source) == ("design", False, None)


def test_a_part_joins_the_group_that_it_is_dropped_in_and_quick_edits_all_count(open_window):
    designer = Designer(user := open_window("mesh"))
    user.double_click("tile0")
    designer.click(designer.part("pe_cpu"))
    designer.click(QPoint(designer.at("tile0.router").x(), designer.at("tile0.pe_dma").y()))
    assert designer.selected == {"tile0.pe_cpu0"}
    designer.right_click("tile0.pe_cpu0")["Show in YAML"].trigger()
    assert "tile0.pe_cpu0: {kind: pe_cpu" in user.window.text.built.editor.textCursor().block().text()
    for _ in range(3):
        user.session.editor.apply(AddNode("hbm"))
    user.settle()
    assert (list(designer.topology.nodes)[-3:], len(user.session.document.history.earlier)) == (
        ["hbm0", "hbm1", "hbm2"],
        4,
    )


def test_a_system_offers_a_copy_to_edit(open_window):
    designer = Designer(user := open_window("h100_sxm"))
    user.command("tool-link")
    user.window.canvas.editing.start_link(user.session.runs.chip.floorplan.names.index("node0.gpu0"))
    designer.click(designer.at("node0.gpu5"))
    assert "is a system" in user.window.changes.offer.text()
    user.window.changes.offer.defaultButton().click()
    user.settle()
    assert list(user.session.inputs.designs) == ["h100_sxm", "h100_sxm edited"]
    assert designer.selected == {"node0.gpu0->node0.gpu5"} and user.session.runs.current


@pytest.mark.parametrize("workspaces", [["analyse"], ["compare", "analyse"], ["models", "design"]])
def test_an_edited_chip_fits_the_view_in_the_next_workspace(designer, workspaces):
    canvas = designer.window.canvas
    designer.drag(designer.at("sram"), designer.at("sram") + QPoint(30, 0))
    for workspace in workspaces:
        designer.user.command(f"workspace-{workspace}")
        designer.qtbot.wait(20)
    seen = canvas.box.viewRect().getRect()
    canvas.drill_to(canvas.focus, fly=False)
    assert seen == approx(canvas.box.viewRect().getRect(), abs=0.05)
