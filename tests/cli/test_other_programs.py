"""aisim works with the Linux desktop and with Perfetto."""

import configparser
import json
from pathlib import Path

from aisim_gui.cli import main
from aisim_gui.ui.shell import application

BAD_CHIP = "nodes:\n  a: {kind: ruter}\nlinks: []\n"


def test_a_trace_is_utf_8_without_escapes(tmp_path):
    work, trace = tmp_path / "work.csv", tmp_path / "trace.json"
    work.write_text("id,src,dst,nbytes\ngröße,dma0,hbm,64\n", encoding="utf-8")
    assert main(["export", "five_node", str(work), "-o", str(trace)]) == 0
    text = trace.read_bytes().decode()
    assert "dma0 → noc" in text and "\\u" not in text
    assert [event["name"] for event in json.loads(text)["traceEvents"] if event["ph"] == "X"] == ["größe"]


def test_the_desktop_entry_claims_only_studies():
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(Path(__file__).parents[2] / "packaging/linux/aisim.desktop")
    assert entry["Desktop Entry"]["MimeType"] == "application/x-aisim-study;"


def test_a_file_that_fails_to_open_shows_its_problems_in_the_window(tmp_path, qtbot, monkeypatch, capsys):
    shown = []

    def run_window(session, theme):
        qtbot.addWidget(window := application.open_window(session, theme))
        shown.append(window.banner.isVisible() and window.banner.message.text())
        return 0

    monkeypatch.setattr(application, "run_window", run_window)
    monkeypatch.setattr("aisim_gui.cli.commands.window._WAIT_FOR_FILES_S", 60)
    monkeypatch.setattr("gc.freeze", lambda: None)
    (tmp_path / "chip.yaml").write_text(BAD_CHIP)
    assert main(["window", str(tmp_path / "chip.yaml")]) == 2
    assert "chip.yaml:2" in shown[0] and "'router'" in shown[0]
    assert "chip.yaml:2" in capsys.readouterr().err
