import json

import pytest

import aisim_gui
from aisim_gui.cli.entry import main


def test_the_command_prints_what_the_function_returns(capsys):
    assert main(["new", "fat-tree", "--tiles", "8", "--link-bw", "400 Gb/s", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["text"] == aisim_gui.new_chip("fat_tree", tiles=8, link_bw="400 Gb/s")


def test_a_file_is_named_after_its_path_and_replaced_only_on_request(tmp_path, capsys):
    path = tmp_path / "mine.yaml"
    assert main(["new", "ring", "-o", str(path)]) == 0
    assert main(["new", "crossbar", "-o", str(path)]) == 2
    assert "--force" in capsys.readouterr().err and "xbar" not in path.read_text()
    assert main(["new", "crossbar", "-o", str(path), "--force"]) == 0
    topology = aisim_gui.load_topology(path)
    assert topology.name == "mine" and "xbar" in topology.nodes


@pytest.mark.parametrize(
    ("words", "message"),
    [("mesh --hbm-bw fast", "--hbm-bw: expected a number"), ("ring --dies 2", "--dies: belongs to chiplets")],
)
def test_a_bad_setting_is_named_by_its_flag(words, message, capsys):
    assert main(["new", *words.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("chip", "transaction", "total_ns"),
    [
        # DMA, two ports, two routers, one pitch and the SRAM, and then 32 KiB at 64 GB/s
        ("ring", "near.0", 2 + 0.2 + 2 + 0.3 + 4 + 512),
        # tile1 to tile6, each 4.4 pitches from the switch
        ("crossbar", "transpose.1", 2 + 0.2 + 2 + 2 + 8.8 * 0.3 + 4 + 512),
    ],
)
def test_the_bundled_examples_run_free_of_contention_at_first(chip, transaction, total_ns, capsys):
    assert main(["run", chip, f"{chip}_tour", "--json"]) == 0
    times = {each["id"]: each["total_ns"] for each in json.loads(capsys.readouterr().out)["transactions"]}
    assert times[transaction] == pytest.approx(total_ns)
