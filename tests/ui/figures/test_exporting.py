"""Exporting figures from the window, the command line and Python."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent, QImage
from PySide6.QtWidgets import QApplication, QFileDialog

from aisim_gui.ui.figures.commands import file_stem
from aisim_gui.ui.figures.dialog import FigureDialog
from aisim_gui.ui.figures.files import as_svg


@pytest.fixture
def save_to(monkeypatch):
    def answer_dialogs_with(path):
        monkeypatch.setattr(QFileDialog, "exec", lambda _: path is not None)
        monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(path)])
        return path

    return answer_dialogs_with


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")]


def rows_in(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_dialog_retitles_saves_copies_and_protects_open_files(open_window, files, save_to, tmp_path):
    chip, work = files()
    user = open_window(chip, work)
    user.command("export-figure")
    dialog = user.window.findChild(FigureDialog)
    assert dialog.title.text() == "Load on the chip: work on chip"
    assert dialog.subtitle.text() == "makespan 210 ns · busiest: r → m at 95%"
    assert dialog.choices.count() == 2

    before = dialog.preview.pixmap().toImage()
    dialog.title.selectAll()
    user.qtbot.keyClicks(dialog.title, "Two senders")
    user.qtbot.waitUntil(lambda: dialog.preview.pixmap().toImage() != before)
    slide, size = save_to(tmp_path / f"{'slide' * 20}.svg"), dialog.size()
    user.click_in(dialog.save[".svg"])
    assert {"Two senders", "s0", "m", "100%"} <= set(texts(slide.read_bytes()))
    assert dialog.status.text() == f"Saved {slide}"
    user.qtbot.wait(20)
    assert dialog.size() == size

    table = save_to(tmp_path / "traffic.csv")
    user.click_in(dialog.save[".csv"])
    traffic = {row["name"]: (row["kind"], row["nbytes"], float(row["utilisation"])) for row in rows_in(table)}
    assert traffic["r->m"] == ("link", "20000", pytest.approx(200 / 210))
    assert (traffic["m->r"], traffic["m"]) == (("link", "0", 0), ("hbm", "20000", 0))

    workload = save_to(work := Path(work)).read_bytes()
    user.click_in(dialog.save[".csv"])
    assert work.read_bytes() == workload
    assert dialog.status.text().startswith("work.csv")
    save_to(None)
    user.click_in(dialog.save[".pdf"])
    assert dialog.status.text() == ""

    dialog.choices.setCurrentRow(1)
    user.click_in(dialog.copy)
    copied = QApplication.clipboard().mimeData()
    assert QImage(copied.imageData()).size().toTuple() == (2880, 1620)
    assert dialog.title.text() in texts(copied.data("image/svg+xml").data())
    QApplication.clipboard().clear()
    dialog.reject()

    links = save_to(tmp_path / "links.csv")
    user.command("export-links")
    assert [row["name"] for row in rows_in(links)] == ["s0->r", "s1->r", "r->m"]


def test_a_right_click_offers_that_chart_and_the_chip_is_exported_as_it_is_shown(open_window):
    user = open_window("chiplet")
    chart = user.open_panel("formula").slowdown.viewport()
    centre = chart.rect().center()
    QApplication.sendEvent(chart, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, centre, chart.mapToGlobal(centre)))
    menu = QApplication.activePopupWidget()
    assert [action.text() for action in menu.actions()] == ["Export figure…", "Copy figure", "Save data as CSV…"]
    user.qtbot.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(menu.actions()[0]).center())
    dialog = user.window.findChild(FigureDialog)
    assert dialog.title.text().startswith("Slowdown")
    dialog.reject()

    def chip_texts():
        return texts(as_svg(user.window.figures.offers()[0].figure))

    assert "sip0" in chip_texts() and "hbm0" not in chip_texts()
    user.session.selection.select(transaction="gemm")
    user.window.canvas.drill_to(user.session.runs.chip.floorplan.group_named["sip1.cube10"], fly=False)
    assert {"hbm0", "route of gemm"} <= set(chip_texts()) and "sip0" not in chip_texts()
    user.select("sip1.cube10.hbm0")
    user.command("latency-from-here")
    assert "Latency from sip1.cube10.hbm0: chiplet" in chip_texts()


WITHOUT_A_DISPLAY = """
import contextlib, io, json, shlex, sys
from aisim_gui import InputError, Study

study = Study("five_node")
assert "PySide6" not in sys.modules
from aisim_gui import save_figure
from aisim_gui.cli import main

study.set("hbm:overhead_ns=30")
save_figure(study, "python.csv", panel="Actual vs formula", chart=1)
save_figure(study, "python.svg", title="Mine")
study.undo()
outcomes = {"makespan_ns": study.makespan_ns}
try:
    save_figure(study, "bad.svg", panel="nothing")
except InputError as error:
    outcomes["panel"] = str(error)
for arguments in sys.argv[1:]:
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        outcomes[arguments] = main(["render", "five_node", *shlex.split(arguments)]), out.getvalue() + err.getvalue()
print(json.dumps(outcomes))
"""
# arguments -> the exit status, and part of the output
RENDERS = {
    "--figure --size 1920x1080 -o chip.png --json": (0, '"title": "Load on the chip: five_node_tour on five_node"'),
    "--panel formula --chart slowdown --title Spread -o spread.svg": (0, ""),
    "--panel hot-spots -o spots.pdf": (0, ""),
    "--panel formula --chart 9 -o bad.svg": (2, "no chart matches '9'; choose from 1 ("),
    "--panel sweep --figure -o bad.svg": (2, "the sweep panel has no figure to export"),
    "--figure --size 800x600 -o bad.png": (2, "16:9"),
    "--figure -o bad.gif": (2, "end the name in .svg, .pdf, .png or .csv"),
}


def test_the_command_and_python_need_no_display(tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    command = [sys.executable, "-c", WITHOUT_A_DISPLAY, *RENDERS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    outcomes = json.loads(done.stdout)
    for arguments, (status, output) in RENDERS.items():
        assert outcomes[arguments][0] == status and output in outcomes[arguments][1], outcomes[arguments]
    assert not list(tmp_path.glob("bad.*"))
    assert QImage(str(tmp_path / "chip.png")).size().toTuple() == (1920, 1080)
    assert texts((tmp_path / "spread.svg").read_bytes())[0] == "Spread"
    assert (tmp_path / "spots.pdf").read_bytes().startswith(b"%PDF")

    assert texts((tmp_path / "python.svg").read_bytes())[0] == "Mine"
    # The unsaved change counts: 10 ns of wire and overheads, 30 ns at the memory, and 100 ns of drain.
    assert "140.0" in rows_in(tmp_path / "python.csv")[0].values()
    assert outcomes["makespan_ns"] == 743
    assert "no panel is called 'nothing'" in outcomes["panel"]


def test_a_long_title_gives_a_file_name_of_whole_clauses():
    title = "tree is fastest on 2 of 3 workloads, 1.3× faster than ring_32 overall, for 3.1× the wire"
    assert file_stem(title) == "tree_is_fastest_on_2_of_3_workloads"
    assert [file_stem(each) for each in ("Load, by link", "★", "x" * 99)] == ["load_by_link", "figure", "x" * 60]


def test_a_sweep_names_its_design_and_workload(open_window, files):
    user = open_window(*files())
    sweep = user.open_panel("sweep")
    sweep.parameters[0].setText("r->m:bw_gbs")
    sweep.values[0].setText("100, 200")
    user.click_in(sweep.button)
    user.qtbot.waitUntil(lambda: not sweep.results.curves.message and "2 of 2" in sweep.status.text())
    assert user.window.figures.offers()[0].figure.title.endswith(": work on chip")
