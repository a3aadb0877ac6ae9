"""A blank parameter is reported as a mistake, while `none` deliberately leaves the parameter unset."""

import pytest
from building import assert_problems, document, problems, topology, workload

from aisim_gui.spec.system import read_system
from aisim_gui.spec.topology.overrides import with_overrides

CHIP = """
description:
changes:
templates:
system:
params: {{bw: {param}}}
nodes:
  a: {{kind: pe_dma, note: , {node}}}
  b: {{kind: hbm}}
links:
  - src: a
    dst: b
    {link}
"""


def chip(node="", link="", param="1"):
    return topology(CHIP.format(node=node, link=link, param=param))


@pytest.mark.parametrize("key", ["bw_gbs", "channels", "slots", "live_transfers", "capacity_bytes"])
def test_a_limit_may_be_none_but_not_blank(key):
    for blank in ("", '""', "' '"):
        assert_problems(problems(chip, f"{key}: {blank}"), f"chip.yaml:7: {key}: needs a value … none for no limit")
    for none in ("none", "None", "null", "~"):
        assert getattr(chip(f"{key}: {none}").nodes["a"].spec, key) is None


@pytest.mark.parametrize("key", ["overhead_ns", "transit", "fp8_tc_flops", "count", "grid", "pos_mm", "size_mm"])
def test_no_other_key_of_a_node_may_be_blank(key):
    assert_problems(problems(chip, f"{key}: "), f"chip.yaml:7: {key}: needs a value")


@pytest.mark.parametrize("written", ["bw_gbs:", "bw_gbs: # later", "bw_gbs: $bw", "<<: {bw_gbs: }", "dimension:"])
def test_a_blank_is_found_however_it_reaches_a_link(written):
    assert_problems(problems(chip, "", written, ""), "chip.yaml:12: … needs a value")


def test_a_parameter_or_a_change_may_be_none_but_not_blank():
    assert chip(link="bw_gbs: $bw", param="none").links[0].spec.bw_gbs is None
    assert_problems(problems(with_overrides, chip(), ["a->b:bw_gbs="]), "bw_gbs: needs a value")


def test_none_is_no_value_for_a_time_and_is_text_in_a_name():
    assert_problems(problems(chip, "overhead_ns: none"), "expected a number")
    assert chip(link="id: none").links[0].spec.id == "none"


def test_a_blank_is_found_in_a_large_file():
    nodes = "".join(f"  n{number}:\n    kind: hbm\n    slots:\n" for number in range(10_000, 19_000))
    assert problems(topology, f"nodes:\n{nodes}")[0].startswith("chip.yaml:4: slots: needs a value")


@pytest.mark.parametrize(
    ("entry", "key"),
    [
        ("src: a, dst: b, nbytes: 1, packet_bytes: ", "packet_bytes"),
        ("type: all_reduce, nbytes: 1, ranks: ", "ranks"),
        ("type: all_reduce, nbytes: 1, channels: ", "channels"),
        ("type: kernel_launch, args: [{shards: [{pe: a, nbytes: 1, pa: }]}]", "pa"),
    ],
)
def test_a_blank_in_a_workload_is_refused(entry, key):
    (found,) = problems(workload, f"transactions:\n- {{{entry}}}")
    assert found.startswith("work.yaml:2: ") and found.endswith(f"{key}: needs a value")


def test_labels_and_lists_of_a_workload_may_be_blank():
    (entry,) = workload("name:\ntopology:\ntransactions:\n- {id: , after: , src: a, dst: b, nbytes: 1}").entries
    assert (entry.id, entry.spec.after) == ("t0", ())


def test_a_blank_parameter_of_a_system_is_refused():
    node = "node: {num_gpus_per_node: 8, intra_node_bw: 4e11, inter_node_bw: 5e10, p2p_latency: }"
    written = document(f"data_dir: d\ngpu: {{mem_bw: 3e12, unused: }}\n{node}\nmisc:", "s.yaml")
    assert_problems(problems(read_system, written), "s.yaml:3: node.p2p_latency: needs a value")
