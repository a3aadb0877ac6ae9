"""Slips in a system file: keys that are misspelt or misplaced, and figures that are off by a unit."""

import re

import pytest

from aisim_gui.cli import main
from aisim_gui.design.loading import load_topology
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.system import load_system, with_system_overrides


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("gpu:mem_bw=3350", "3350 B/s: did you mean GB/s?"),
        ("gpu:mem_bw=4.8", "4.8 B/s: did you mean TB/s?"),
        ("gpu:fp8_tc_flops=1978", "1978 FLOPS: did you mean TFLOPS?"),
        ("gpu:mem_capacity=80", "80 B: did you mean GiB?"),
        ("node:p2p_latency=10", "10 s: did you mean µs?"),
        ("node:inter_node_bw=50", "50 B/s: did you mean GB/s?"),
    ],
)
def test_an_impossible_figure_gives_no_result(toy, change, message):
    with pytest.raises(InputError, match=rf"^--set .*{re.escape(message)}"):
        with_system_overrides(toy(), [change])


def test_an_impossible_figure_in_a_file_has_its_line(toy):
    with pytest.raises(InputError, match=r"toy\.yaml:3: mem_bw: 3350 B/s: did you mean GB/s\?"):
        toy({"1e12": "3350"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("gpu:mem_bw=3.35e9", "3.35 GB/s: did you mean TB/s?"),
        ("gpu:mem_bw=3350e12", "3.35 PB/s: did you mean TB/s?"),
        ("gpu:bfloat16_tc_flops=989e9", "989 GFLOPS: did you mean TFLOPS?"),
        ("node:p2p_latency=0.01", "0.01 s: did you mean ms?"),
        ("misc:other_mem=4", "4 B: did you mean GiB?"),
    ],
)
def test_an_unlikely_figure_is_doubted(toy, change, message):
    (doubt,) = with_system_overrides(toy(), [change]).doubts
    assert message in doubt


@pytest.mark.parametrize(
    ("edits", "tail", "message"),
    [
        ({"p2p_latency": "p2p_latency_us"}, "", "did you mean 'p2p_latency'?"),
        ({"fp8_tc_flops": "fp8_flops"}, "", "did you mean 'fp8_tc_flops'?"),
        ({}, "  mem_capacity: 80 GiB\n", "did you mean 'mem_capacity' under gpu?"),
        ({}, "pcie_bw: 64e9\n", "did you mean 'pcie_bw' under node?"),
        ({}, "mics: {other_mem: 1e9}\n", "did you mean 'misc'?"),
    ],
)
def test_a_stray_key_is_doubted(toy, edits, tail, message):
    (doubt,) = toy(edits, tail).doubts
    assert doubt.endswith(message)


def test_real_files_and_other_tools_keys_raise_no_doubt(toy):
    assert not toy({"fp8_tc": "float32_tc"}, "  inter_rack_latency: 5e-6\nvendor: acme\n").doubts
    assert not any(load_system(name).doubts for name in bundled("system"))


@pytest.mark.parametrize("command", ["model", "step"])
def test_commands_print_the_doubts_of_file_and_flags(toy, capsys, command):
    path = toy({"p2p_latency": "p2p_latancy"}).path
    flags = "--batch 1 --isl 8 --mode sol --set gpu:mem_bw=3e9"
    assert main([command, str(path), "Qwen3-0.6B", *flags.split()]) == 0
    assert re.search(r"did you mean 'p2p_latency'.*did you mean TB/s", capsys.readouterr().err, re.DOTALL)


def test_a_systems_figures_are_shown_with_units():
    figures = dict(load_topology("h100_sxm").gpu_parameters)
    assert [figures[key] for key in ("mem_capacity", "mem_bw", "sm_version")] == ["80 GiB", "3.35 TB/s", "90"]


@pytest.mark.parametrize(
    ("old", "new", "meant"),
    [
        ("p2p_latency: 10e-6", "pcie_bandwidth: 64e9", "'pcie_bw'"),
        ("sm_version: 90", "mem_size: 80 GiB", "'mem_capacity'"),
        ("sm_version: 90", "sm_version: 9", "90"),
        ("data_dir: data", "data_dir: data/h100_sxn", "'data/h100_sxm'"),
        ("data_dir: data", "data_dir: tabels/mine", "'tables/mine'"),
        ("data_dir: data", "data_dir: tables/mien", "'tables/mine'"),
    ],
)
def test_another_word_or_a_near_miss_is_doubted(toy, tmp_path, old, new, meant):
    (tmp_path / "tables" / "mine").mkdir(parents=True)
    (doubt,) = toy({old: new}).doubts
    assert doubt.endswith(f"did you mean {meant}?")


def test_a_new_products_folder_need_not_exist(toy, tmp_path):
    path = toy({"data_dir: data": "data_dir: data/h300_sxm"}).path.rename(tmp_path / "h300_sxm.yaml")
    assert not load_system(path).doubts
