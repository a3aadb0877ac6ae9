"""How soon the window is useful, beside a bare pyqtgraph window measured in the same run. Linux only.

    xvfb-run -a -s "-screen 0 1920x1080x24" .venv/bin/python tests/benchmarks/window.py

Start-up runs from launching Python until the default example's finished run has been painted. Memory is the sum of
the peak resident sizes of all the processes. With 500 transactions, an injection runs from Enter until the new result
has been painted, and so does a change of the chip's `hbm_bw`, typed beside its slider. The peer plots as many bars, and
adds one each time, so it shows what Qt and pyqtgraph alone cost.
"""

import gc
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from processes import as_installed

LAUNCHES = 7
CHANGES = 10
TARGETS = {"start-up (s)": 2.0, "memory (MB)": 300.0, "injection (ms)": 50.0, "chip change (ms)": 50.0}


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    own = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    children = [
        child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]
    return own + sum(map(peak_megabytes, children))


def wait_until_painted(window, is_ready):
    from PySide6.QtCore import QEventLoop
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    QTest.qWaitForWindowExposed(window)
    while not is_ready():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    for _ in range(2):  # a plot asks for its repaint from an event of its own
        QApplication.processEvents()


def aisim():
    from aisim_gui.cli.entry import spare_unused_libraries
    from aisim_gui.workers.runner import ProcessRunner

    spare_unused_libraries()
    runner = ProcessRunner()
    gc.disable()  # these steps are those of the command
    from aisim_gui.study.session import Session

    session = Session(runner)
    session.files.open([])
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest

    from aisim_gui.ui.shell.application import open_window

    gc.freeze()
    gc.enable()
    window = open_window(session, "dark")
    wait_until_painted(window, lambda: session.runs.result is not None)
    shown_at, injections_s = time.time(), []
    more = 500 - len(session.runs.result.trace.transactions)
    session.document.add(
        {"generate": "uniform", "src": "*.pe_dma", "dst": "*.hbm*", "nbytes": 16384, "count": more, "gap_ns": 20}
    )
    wait_until_painted(window, lambda: not session.jobs.running)
    QTest.qWait(1000)
    window.menus.actions["tool-inject"].trigger()
    for number in range(CHANGES):
        for name in (f"sip0.cube{number}.pe0", "sip1.cube10.hbm0"):
            QTest.mouseClick(window.canvas.viewport(), Qt.MouseButton.LeftButton, pos=window.canvas.position_of(name))
        QTest.qWait(100)
        began = time.perf_counter()
        QTest.keyClick(window.canvas, Qt.Key.Key_Return)
        wait_until_painted(window, lambda: not session.jobs.running)
        injections_s.append(time.perf_counter() - began)
        assert session.selection.transaction == f"dma{number + 1}"
    window.sidebar.tabs.setCurrentWidget(window.what_if)
    field, changes_s = window.what_if.sliders["params:hbm_bw"].field, []
    for number in range(CHANGES):
        field.setText(str(300 + number))
        QTest.qWait(100)
        began = time.perf_counter()
        QTest.keyClick(field, Qt.Key.Key_Return)
        wait_until_painted(window, lambda: not session.jobs.running)
        changes_s.append(time.perf_counter() - began)
        assert session.runs.result.fabric.topology.nodes["sip0.cube0.hbm0"].spec.bw_gbs == 300 + number
    return shown_at, injections_s, changes_s


def peer():
    import pyqtgraph as pg
    from PySide6.QtTest import QTest

    pg.mkQApp()
    window = pg.PlotWidget()
    window.addItem(bars := pg.BarGraphItem(x0=0, y=list(range(500)), height=0.8, width=1))
    window.resize(1680, 1000)
    window.show()
    wait_until_painted(window, lambda: True)
    shown_at, injections_s = time.time(), []
    for number in range(CHANGES):
        QTest.qWait(100)
        began = time.perf_counter()
        bars.setOpts(y=list(range(501 + number)))
        wait_until_painted(window, lambda: True)
        injections_s.append(time.perf_counter() - began)
    return shown_at, injections_s, injections_s


def launch(subject):
    began = time.time()
    output = subprocess.check_output([sys.executable, __file__, subject])
    shown_at, megabytes, *times_s = json.loads(output)
    return [shown_at - began], [megabytes], *([seconds * 1e3 for seconds in each] for each in times_s)


def main():
    as_installed()
    launches = [{subject: launch(subject) for subject in ("aisim", "peer")} for _ in range(LAUNCHES)]
    print(f"{'':16}{'aisim median':>14}{'worst':>9}{'peer median':>14}{'target':>9}")
    missed = False
    for column, (name, target) in enumerate(TARGETS.items()):
        ours, theirs = ([value for both in launches for value in both[who][column]] for who in ("aisim", "peer"))
        print(f"{name:16}{statistics.median(ours):14.2f}{max(ours):9.2f}{statistics.median(theirs):14.2f}{target:9g}")
        missed |= statistics.median(ours) > target
    return int(missed)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(main())
    shown, *times = {"aisim": aisim, "peer": peer}[sys.argv[1]]()
    print(json.dumps([shown, peak_megabytes(os.getpid()), *times]))
