import pytest

from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.system import load_system

NO_RACK = {"  num_gpus_per_rack: 8\n": ""}
NO_RACK_LINK = {"  inter_rack_bw: 1e9\n": ""}


@pytest.mark.parametrize(
    ("edits", "gpus", "bytes_per_s"),
    [({}, 4, 100e9), ({}, 5, 10e9), ({}, 8, 10e9), ({}, 9, 1e9), (NO_RACK, 999, 10e9), (NO_RACK_LINK, 9, 10e9)],
)
def test_bandwidth_tiers(toy, edits, gpus, bytes_per_s):
    assert toy(edits).bandwidth_bytes_per_s(gpus) == bytes_per_s


def test_missing_flops_are_never_derived(toy):
    with pytest.raises(InputError, match="fp4_tc_flops"):
        toy().peak_flops("fp4")


@pytest.mark.parametrize("written", ["0", "-1e12", ".nan", ".inf", "null"])
def test_unusable_flops_fail_only_when_needed(toy, written):
    system = toy({"200e12": written})
    assert system.peak_flops("bfloat16") == 100e12
    with pytest.raises(InputError, match=r"toy\.yaml:7: fp8_tc_flops"):
        system.peak_flops("fp8")


def test_unknown_keys_are_kept(toy):
    system = toy(tail="  inter_rack_latency: 5e-6\nvendor: acme\n")
    assert system.written["node"]["inter_rack_latency"] == "5e-6"
    assert system.written["vendor"] == "acme"


def test_the_least_file_gets_defaults(tmp_path):
    path = tmp_path / "least.yaml"
    node = "{num_gpus_per_node: 1, intra_node_bw: 1e9, inter_node_bw: 1e9}"
    path.write_text(f"data_dir: d\ngpu: {{mem_bw: 1e12}}\nnode: {node}")
    system = load_system(path)
    assert system.data_dir == tmp_path / "d"
    assert (system.gpu.mem_bw_empirical_scaling_factor, system.gpu.mem_empirical_constant_latency) == (1, 0)
    assert (system.node.p2p_latency, system.misc.nccl_version) == (0, None)


def test_a_missing_required_key_is_named(toy):
    with pytest.raises(InputError, match=r"toy\.yaml:2: gpu\.mem_bw: is required"):
        toy({"  mem_bw: 1e12\n": ""})


def test_a_system_without_data_dir_is_told_what_to_add(tmp_path):
    sections = "gpu: {mem_bw: 1e12}\nnode: {num_gpus_per_node: 2, intra_node_bw: 1e11, inter_node_bw: 1e10}\n"
    (path := tmp_path / "mine.yaml").write_text(sections)
    with pytest.raises(InputError, match="data_dir: is required; add a line such as 'data_dir: data/my_gpu'"):
        load_system(path)
    path.write_text("data_dir: data/my_gpu\n" + sections)
    assert not load_system(path).doubts
