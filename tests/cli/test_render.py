"""`aisim render` saves pictures without a display, and saves none for bad input."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from PySide6.QtGui import QColor, QImage

from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.cli import main
from aisim_gui.ui.widgets.theme import DARK, LIGHT

# picture -> its arguments, and a colour that it must show
PICTURES = {
    "window": ("five_node", DARK.phases[Phase.WAITING]),
    "timeline": ("five_node five_node_tour --panel timeline --theme light", LIGHT.phases[Phase.DRAIN]),
    "canvas": ("five_node --panel canvas --select alone", DARK.route),
    "hot_spots": ("five_node --panel 'Hot spots'", DARK.phases[Phase.WAITING]),
    "operators": ("h100_sxm --panel operators", DARK.sources["silicon"]),
}
RENDER_EACH = """
import shlex, sys
from aisim_gui.cli import main
sys.exit(max([main(["render", *shlex.split(arguments)]) for arguments in sys.argv[1:]]))
"""


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """The folder of all the pictures. One process draws them, because loading Qt takes longer than drawing."""
    folder = tmp_path_factory.mktemp("pictures")
    (folder / "escape.csv").write_text("id,src,dst,nbytes\nlo\x1bad,dma0,hbm,100\n")
    commands = [
        "five_node --size 300x200 -o small.png",  # first, since Qt reads the scale only when it starts
        *(f"{arguments} --size 1366x768 -o {name}.png" for name, (arguments, _) in PICTURES.items()),
        "five_node escape.csv --panel timeline -o escape.svg",
    ]
    environment = {key: value for key, value in os.environ.items() if "DISPLAY" not in key and key != "QT_QPA_PLATFORM"}
    environment |= {f"XDG_{name}_HOME": str(folder / name) for name in ("CONFIG", "DATA", "STATE")}
    environment |= {"QT_SCALE_FACTOR": "2"}
    command = [sys.executable, "-c", RENDER_EACH, *commands]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return folder


@pytest.mark.parametrize("name", PICTURES)
def test_a_picture_needs_no_display(pictures, name):
    image = QImage(str(pictures / f"{name}.png")).convertToFormat(QImage.Format.Format_RGB32)
    assert image.size().toTuple() == (1366, 768)
    assert QColor(PICTURES[name][1]).rgb() in memoryview(image.bits().tobytes()).cast("I")


def test_the_size_is_in_pixels_at_any_scale_and_below_the_window_s_minimum(pictures):
    assert QImage(str(pictures / "small.png")).size().toTuple() == (300, 200)


def test_a_picture_stays_xml_whatever_a_name_holds(pictures):
    assert "load" in "".join(ElementTree.parse(pictures / "escape.svg").getroot().itertext())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["five_node", "mesh_tour"], "no node matches"),
        (["five_node", "--select", "nobody"], "nothing is called 'nobody'"),
        (["Qwen3-8B"], "a topology or a system is needed"),
    ],
)
def test_bad_input_makes_no_picture(tmp_path, capsys, arguments, cause):
    assert main(["render", *arguments, "-o", str(tmp_path / "picture.png")]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_picture_never_replaces_an_input(tmp_path, capsys):
    (chip := tmp_path / "chip.yaml").write_text(text := "nodes: {a: {kind: router}}\nlinks: []\n")
    (tmp_path / "picture.png").symlink_to(chip)
    assert main(["render", str(chip), "-o", str(tmp_path / "picture.png")]) == 2
    assert "is an input" in capsys.readouterr().err
    assert chip.read_text() == text
