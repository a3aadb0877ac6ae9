"""The real window at full size: frames, hovering and stalls, in milliseconds. Linux only.

    xvfb-run -a -s "-screen 0 1920x1080x24" .venv/bin/python tests/benchmarks/smoothness.py [CASE ...] [--keep FOLDER]

A frame runs from a gesture until the window has been painted. Each zoom, from the whole to the closest, gets the median
of a zoom step and four pans, and the slowest zoom is reported. A stall is the longest time for which the window's
thread did not come back to its events. The peer is one pyqtgraph item with as many shapes, and no labels.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from engine import own_mesh, own_traffic, write_case
from processes import as_installed
from scale import TILES

GRID = """
nodes: {n: {kind: router, grid: [317, 317], overhead_ns: 1}}
links: [{among: "n*", connect: mesh, bw_gbs: 128}]
"""


def report(name, milliseconds):
    print(f"  {name:58}{milliseconds:8.1f}", flush=True)


def painted_ms(action, *arguments):
    from PySide6.QtWidgets import QApplication

    began = time.perf_counter()
    action(*arguments)
    for _ in range(2):  # a plot asks for its repaint from an event of its own
        QApplication.processEvents()
    return (time.perf_counter() - began) * 1e3


class Bench:
    def __init__(self, runner, folder):
        from aisim_gui.study.session import Session
        from aisim_gui.ui.shell.application import open_window

        self.folder, self.session = folder, Session(runner)
        self.session.files.ask_before_discarding(lambda: True)
        self.window = open_window(self.session, "dark")
        self.window.resize(1920, 1080)
        self.stall_ms(self.session.files.open, [])

    def stall_ms(self, action=lambda: None, *arguments):
        """Until all that the action sets off has ended."""
        from PySide6.QtWidgets import QApplication

        from aisim_gui.ui.widgets.basic import is_sharpening

        longest_ms, quiet_at = painted_ms(action, *arguments), time.perf_counter() + 0.15
        while (began := time.perf_counter()) < quiet_at:
            QApplication.processEvents()
            time.sleep(0.001)
            longest_ms = max(longest_ms, (time.perf_counter() - began) * 1e3)
            is_sorting = self.window.tabs.panel("workload").model.is_sorting
            if self.session.jobs.running or is_sorting or is_sharpening(self.window):
                quiet_at = time.perf_counter() + 0.15  # from now, or one long stall would end the wait
        assert not self.session.jobs.problems, self.session.jobs.problems
        return longest_ms

    def written(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def open(self, name, *files, **options):
        from aisim_gui.design.options import Options

        began = time.perf_counter()
        stall_ms = self.stall_ms(self.session.files.open, files, Options(**options))
        print(f"{name}, opened and run in {time.perf_counter() - began:.1f} s")
        report("stall while it is read, run and first drawn", stall_ms)
        self.picture(name.split()[0])

    def picture(self, name):
        self.window.grab().save(str(self.folder / f"{name}.png"))

    def hover_ms(self, widget):
        from PySide6.QtCore import QEvent, QPointF, Qt
        from PySide6.QtGui import QMouseEvent
        from PySide6.QtWidgets import QApplication

        points = (QPointF(widget.width() * share, widget.height() * share * 0.9) for share in (0.3, 0.4, 0.5, 0.6, 0.7))
        idle = Qt.MouseButton.NoButton, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
        moves = (QMouseEvent(QEvent.Type.MouseMove, point, widget.mapToGlobal(point), *idle) for point in points)
        return statistics.median(painted_ms(QApplication.sendEvent, widget, move) for move in moves)

    def sweep(self, name, widget, zoom, pan, steps):
        frames_ms, hovers_ms = [], []
        for _ in range(steps):
            own_ms = [painted_ms(zoom), *(painted_ms(pan, way) for way in (1, 1, -1, -1))]
            frames_ms.append(statistics.median(own_ms))
            self.stall_ms()
            hovers_ms.append(self.hover_ms(widget))
            if frames_ms[-1] == max(frames_ms):
                self.picture(f"{name.split()[0]}-slowest")
        report(f"{name}: frame at the slowest zoom", max(frames_ms))
        report(f"{name}: frame at the median zoom", statistics.median(frames_ms))
        report(f"{name}: hover at the slowest zoom", max(hovers_ms))
        if "-v" in sys.argv:
            print([round(each) for each in frames_ms], [round(each) for each in hovers_ms])

    def sweep_timeline(self, name):
        plot = self.window.tabs.panel("timeline").plot

        def zoom():
            plot.zoom(1.6, plot.result.makespan_ns / 2)

        def pan(way):
            begin_ns, end_ns = plot.window_ns
            plot.show_time(begin_ns + way * (end_ns - begin_ns) / 30, end_ns - begin_ns)

        self.sweep(name, plot.viewport(), zoom, pan, 28)
        self.stall_ms(self.session.selection.set_window, None)

    def select_in_every_panel(self):
        result, chance, stalls_ms, panels_ms = self.session.runs.result, random.Random(1), [], []
        for panel in ("timeline", "formula", "hot-spots", "workload"):
            panels_ms.append(self.stall_ms(self.window.tabs.show_panel, panel))
            for chosen in (
                {"transaction": chance.choice(result.trace.transactions.id)},
                {"place": int(result.hot_spots.place[1])},
                {
                    "group": self.session.runs.chip.floorplan.names[1]
                    if self.session.runs.chip.floorplan.child_count[1]
                    else None
                },
            ):
                stalls_ms.append(self.stall_ms(lambda keys: self.session.selection.select(**keys), chosen))
            self.picture(panel)
        report("stall on changing the selection", max(stalls_ms))
        report("stall on changing the panel, which may be built then", max(panels_ms))
        if "-v" in sys.argv:
            print([round(each) for each in stalls_ms])
        self.stall_ms(self.window.canvas.deselect)
        self.stall_ms(self.window.tabs.show_panel, "timeline")

    def chip(self, name, text, src, dst):
        from PySide6.QtCore import QPointF

        traffic = {"generate": "uniform", "src": src, "dst": dst, "nbytes": 65536, "count": 1500, "gap_ns": 20}
        work = self.written("traffic.json", json.dumps({"transactions": [traffic]}))
        self.open(f"{name} of 100,000 nodes", self.written(f"{name}.yaml", text), work)
        canvas = self.window.canvas

        def pan(way):
            seen = canvas.box.viewRect()
            canvas.centre_on(seen.center() + QPointF(way, way) * seen.height() / 30)

        self.select_in_every_panel()
        self.sweep(f"{name} canvas", canvas.viewport(), lambda: canvas.zoom(1.15), pan, 40)

    def tiles(self):
        self.chip("tiles", TILES, "*.dma", "*.hbm")

    def grid(self):
        self.chip("grid", GRID, "n*", "n*")

    def million(self):
        from PySide6.QtCore import Qt

        chip, window = own_mesh(16, 1), self.window
        self.open("million transfers", *write_case(self.folder / "million", chip, own_traffic(chip, 10**6, 60, 1)))
        self.sweep_timeline("transaction lanes")
        report("stall on changing to resources", self.stall_ms(window.tabs.panel("timeline").by_resource.click))
        self.picture("resources")
        self.sweep_timeline("resource lanes")
        self.stall_ms(window.tabs.panel("timeline").by_transaction.click)
        self.select_in_every_panel()
        self.stall_ms(window.tabs.show_panel, "workload")
        view = window.tabs.panel("workload").view
        stalls_ms = [self.stall_ms(view.sortByColumn, column, Qt.SortOrder.DescendingOrder) for column in (0, 2, 4, 10)]
        report("stall on sorting the table", max(stalls_ms))
        self.picture("sorted")
        report("stall on selecting every row", self.stall_ms(view.selectAll))
        self.stall_ms(view.sortByColumn, -1, Qt.SortOrder.AscendingOrder)
        report("stall on searching", self.stall_ms(window.toolbar.search.textEdited.emit, "t9999"))
        self.stall_ms(window.tabs.show_panel, "timeline")
        self.cancel()

    def cancel(self):
        waits_ms, shown_ms = [], []
        for after_s in (1, 3, 6):
            self.session.runs.start()
            job, until = self.session.jobs.current, time.perf_counter() + after_s
            while time.perf_counter() < until:
                painted_ms(time.sleep, 0.005)
            began = time.perf_counter()
            shown_ms.append(painted_ms(self.window.status.cancel_button.click))
            assert not self.session.jobs.running
            while not job.done():
                painted_ms(time.sleep, 0.001)
            waits_ms.append((time.perf_counter() - began) * 1e3)
        report("cancelling a run, until the window is free", max(shown_ms))
        report("cancelling a run, until the worker has stopped", max(waits_ms))

    def ring(self):
        ring = {"id": "ring", "type": "all_reduce", "nbytes": 1 << 30, "algorithm": "ring", "calibrated": False}
        work = self.written("ring.json", json.dumps({"transactions": [ring]}))
        self.open("ring of a million transfers on 256 GPUs", "h100_sxm", work, gpus=256)
        assert len(self.session.runs.result.trace.legs.route) > 10**6  # a calibrated ring is pipelined into far fewer
        toggle = self.window.tabs.panel("timeline").plot.fold_toggled.emit
        report("stall on unfolding its ranks", self.stall_ms(toggle, "ring", ""))
        self.picture("ranks")
        self.sweep_timeline("rank lanes")
        rank = self.window.tabs.panel("timeline").plot.label_of(1).text
        report("stall on unfolding a rank's steps", self.stall_ms(toggle, "ring", rank))
        self.select_in_every_panel()

    def peer(self):
        import numpy as np
        import pyqtgraph as pg

        print("peer")
        for name, count, rows in (("100,000 boxes", 10**5, 317), ("1,000,000 bars", 10**6, 200)):
            plot, (x, y) = pg.PlotWidget(), np.divmod(np.arange(count), rows)
            plot.addItem(pg.BarGraphItem(x0=x, y0=y, width=0.7, height=0.6, pen=None))
            plot.resize(self.window.canvas.size())
            painted_ms(plot.show)
            frames_ms = [painted_ms(plot.getViewBox().translateBy, (1, 0)) for _ in range(7)]
            report(f"{name}: frame", statistics.median(frames_ms))
            plot.close()


def main():
    from aisim_gui.workers.runner import ProcessRunner

    cases = ["tiles", "grid", "million", "ring", "peer"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=cases, help=f"of {', '.join(cases)}")
    parser.add_argument("--keep", type=Path, help="leave the cases, and pictures of the window, in this folder")
    parser.add_argument("-v", action="store_true", help="list every zoom's figures")
    options = parser.parse_args()
    as_installed()
    with tempfile.TemporaryDirectory() as scratch, closing(ProcessRunner()) as runner:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        bench = Bench(runner, folder)
        for case in options.cases:
            getattr(bench, case)()


if __name__ == "__main__":
    main()
