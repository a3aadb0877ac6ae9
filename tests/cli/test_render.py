import os
import subprocess
import sys

import pytest
from PySide6.QtGui import QColor, QImage

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.ui.widgets.theme import DARK, LIGHT


def aisim(*arguments):
    without_display = {
        name: value for name, value in os.environ.items() if "DISPLAY" not in name and name != "QT_QPA_PLATFORM"
    }
    command = [sys.executable, "-m", "aisim_gui", *map(str, arguments)]
    return subprocess.run(command, env=without_display, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("arguments", "colour"),
    [
        (["five_node"], DARK.phases[Phase.WAITING]),
        (["five_node", "five_node_tour", "--panel", "timeline", "--theme", "light"], LIGHT.phases[Phase.DRAIN]),
        (["five_node", "--panel", "canvas", "--select", "alone"], DARK.route),
        (["five_node", "--panel", "Hot spots"], DARK.phases[Phase.WAITING]),
        (["h100_sxm", "--panel", "operators"], DARK.sources["silicon"]),
    ],
)
def test_a_picture_needs_no_display(tmp_path, arguments, colour):
    done = aisim("render", *arguments, "--size", "1366x768", "-o", tmp_path / "picture.png")
    assert (done.returncode, done.stderr) == (0, "")
    image = QImage(str(tmp_path / "picture.png"))
    assert image.size().toTuple() == (1366, 768)
    assert QColor(colour).rgb() in memoryview(image.convertToFormat(QImage.Format.Format_RGB32).bits().tobytes()).cast(
        "I"
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["five_node", "mesh_tour"], "no node matches"),
        (["five_node", "--select", "nobody"], "nothing is called 'nobody'"),
        (["Qwen3-8B"], "a topology or a system is needed"),
    ],
)
def test_bad_input_makes_no_picture(tmp_path, arguments, cause):
    done = aisim("render", *arguments, "-o", tmp_path / "picture.png")
    assert done.returncode == 2 and cause in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_size_is_in_pixels_at_any_scale_and_below_the_window_s_least(tmp_path, monkeypatch):
    monkeypatch.setenv("QT_SCALE_FACTOR", "2")
    assert aisim("render", "five_node", "--size", "300x200", "-o", tmp_path / "picture.png").returncode == 0
    assert QImage(str(tmp_path / "picture.png")).size().toTuple() == (300, 200)


def test_a_picture_never_replaces_an_input(tmp_path):
    (chip := tmp_path / "chip.yaml").write_text(text := "nodes: {a: {kind: router}}\nlinks: []\n")
    (tmp_path / "picture.png").symlink_to(chip)
    done = aisim("render", chip, "-o", tmp_path / "picture.png")
    assert (done.returncode, "is an input" in done.stderr, chip.read_text()) == (2, True, text)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_the_window_says_what_to_do_without_a_display():
    done = aisim()
    assert done.returncode == 1 and "aisim render" in done.stderr
