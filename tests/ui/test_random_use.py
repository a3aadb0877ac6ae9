"""A seeded run of random actions on the real window. pytest-qt fails it on any exception in a slot or an override."""

import gc
import os
import random
import tracemalloc

from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QDrag, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QInputDialog,
    QLineEdit,
    QMessageBox,
    QWidget,
)

from aisim_gui.ui.shell.bars.import_notice import AssumptionsDialog

ACTIONS, SEED = int(os.environ.get("AISIM_RANDOM_ACTIONS", 300)), int(os.environ.get("AISIM_RANDOM_SEED", 0))
MEASURED_RUNS = max(ACTIONS // 10, 60)
FILES = [
    "five_node",
    "chiplet",
    "mesh",
    "dgx1",
    "h100_sxm",
    "wormhole",
    "chiplet_mappings",
    "five_node_tour",
    "none such",
]
TEXTS = ["", "0", "3", "-1", "64 KiB", "1e30", "hbm", "dma0", "*", "<b>", "a->b", "*:slots", "1, 2", "\n"]
KEYS = [
    Qt.Key.Key_Return,
    Qt.Key.Key_Down,
    Qt.Key.Key_Up,
    Qt.Key.Key_Right,
    Qt.Key.Key_Tab,
    Qt.Key.Key_Space,
    Qt.Key.Key_Delete,
]
# Restyling takes a second, so these come once each.
SLOW = ("theme", "present")


def test_random_actions_raise_nothing(open_window, qtbot, monkeypatch, tmp_path, small_matmul):
    user, chance = open_window("five_node"), random.Random(SEED)
    window, session, left = user.window, user.session, Qt.MouseButton.LeftButton
    monkeypatch.setattr(QMessageBox, "exec", lambda _: QMessageBox.StandardButton.Discard)
    monkeypatch.setattr(AssumptionsDialog, "exec", lambda _: False)  # a paste may open another tool's file
    monkeypatch.setattr(QInputDialog, "exec", lambda dialog: dialog.setTextValue(chance.choice(TEXTS)) or True)
    monkeypatch.setattr(QFileDialog, "exec", lambda _: True)
    monkeypatch.setattr(QFileDialog, "selectedFiles", lambda dialog: [str(tmp_path / f"out.{dialog.defaultSuffix()}")])
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "out.csv"), ""))
    monkeypatch.setattr(
        QFileDialog, "getOpenFileNames", lambda *_: ([str(each) for each in sorted(tmp_path.glob("out.*"))[:1]], "")
    )
    commands = [action for name, action in window.commands.items() if name not in ("quit", "manual", *SLOW)]

    # Dragging selected text starts a loop in Qt that waits for a real mouse button, which this test cannot release.
    drag_ender = QTimer(window, interval=200)
    drag_ender.timeout.connect(QDrag.cancel)
    drag_ender.start()

    def any_of(kind):
        top = QApplication.activeModalWidget() or window
        return chance.choice(
            [each for each in top.findChildren(kind) if each.isVisible() and each.isEnabled()] or [None]
        )

    def spot():
        areas = [window.canvas, window.tabs, window.inspector, window.sidebar, window]
        area = chance.choice([each for each in areas if each.isVisible()])
        point = QPoint(chance.randrange(max(area.width(), 1)), chance.randrange(max(area.height(), 1)))
        target = area.childAt(point) or area
        return target, target.mapFrom(area, point) if target is not area else point

    def click():
        target, point = spot()
        chance.choice([qtbot.mouseClick] * 3 + [qtbot.mouseDClick])(target, left, pos=point)

    def drag():
        target, point = spot()
        end = point + QPoint(chance.randint(-300, 300), chance.randint(-80, 80))
        qtbot.mousePress(target, left, pos=point)
        qtbot.mouseMove(target, end)
        qtbot.mouseRelease(target, left, pos=end)

    def scroll():
        (target, point), turn = spot(), QPoint(0, chance.choice([-360, 360]))
        keys = chance.choice([Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier])
        where = QPointF(point), QPointF(target.mapToGlobal(point))
        QApplication.sendEvent(
            target,
            QWheelEvent(*where, QPoint(), turn, Qt.MouseButton.NoButton, keys, Qt.ScrollPhase.NoScrollPhase, False),
        )

    def fill():
        if field := any_of(QLineEdit):
            field.selectAll()
            qtbot.keyClicks(field, chance.choice(TEXTS).strip() + "\r")

    def choose():
        if (box := any_of(QComboBox)) and box.count():
            row = chance.randrange(box.count())
            if box.model().flags(box.model().index(row, 0)) & Qt.ItemFlag.ItemIsEnabled:  # a separator is not
                box.setCurrentIndex(row)
                box.activated.emit(row)

    def write():
        if window.text.isVisible():
            window.text.built.editor.insertPlainText(chance.choice(TEXTS))

    acts = {
        click: 25,
        drag: 8,
        scroll: 6,
        fill: 6,
        choose: 4,
        write: 1,
        lambda: chance.choice(commands).trigger(): 30,
        lambda: (button := any_of(QAbstractButton)) and button.click(): 8,
        lambda: qtbot.keyClick(any_of(QWidget), chance.choice(KEYS)): 6,
        lambda: session.files.open([chance.choice(FILES)]): 2,
        lambda: qtbot.waitUntil(lambda: not session.jobs.running, timeout=120_000): 4,
    }
    panels = list(window.tabs.pages)
    for number in range(ACTIONS):
        if number % 20 == 0:  # so that even a short run uses every panel
            window.tabs.show_panel(panels[number // 20 % len(panels)])
        chance.choices(list(acts), list(acts.values()))[0]()
        if number in (ACTIONS // 2, ACTIONS - 100):
            window.commands[SLOW[number > ACTIONS // 2]].trigger()
        QApplication.processEvents()
        if popup := QApplication.activePopupWidget():
            popup.close()
        for dialog in window.findChildren(QDialog) if chance.random() < 0.3 else ():
            dialog.close()
    window.tour.leave()
    window.tabs.show_panel("timeline")
    session.files.open(["five_node"], joins=False)  # a study with named workloads would keep its open one
    qtbot.waitUntil(lambda: not session.jobs.running, timeout=120_000)
    assert (session.runs.result.makespan_ns, set(window.tabs.built)) == (743, set(panels))


def test_memory_stays_level_over_many_runs(open_window):
    user, held_bytes = open_window("five_node"), []
    tracemalloc.start()
    try:
        for runs in (10, MEASURED_RUNS):
            for _ in range(runs):
                user.session.runs.start()
                while user.session.jobs.running:
                    user.qtbot.wait(1)
            gc.collect()
            held_bytes.append((tracemalloc.get_traced_memory()[0], len(QApplication.allWidgets())))
    finally:
        tracemalloc.stop()
    # One result that is not let go holds about 30 kB.
    assert held_bytes[1][0] - held_bytes[0][0] < MEASURED_RUNS * 2000 and held_bytes[1][1] <= held_bytes[0][1]
