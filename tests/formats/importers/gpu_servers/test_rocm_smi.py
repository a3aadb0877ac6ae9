"""files/rocm.txt is made up: GPUs 0, 1 and 2 form a chain of xGMI links, and GPU 3 has only PCIe."""

import pytest

END = "================== End"
BANDWIDTH = """=== Bandwidth ===
      GPU0          GPU1          GPU2         GPU3
GPU0  N/A           50000-200000  0-0          0-0
GPU1  50000-200000  N/A           50000-50000  0-0
GPU2  0-0           50000-50000   N/A          0-0
GPU3  0-0           0-0           0-0          N/A
"""


def test_a_weight_that_is_a_sum_means_a_route_through_other_gpus(opened):
    chip = opened("rocm.txt")
    assert chip.time_ns(4800, "gpu0>gpu1") == 250 + 4800 / 48
    assert chip.links("gpu0", "gpu2") == []
    assert opened("rocm.txt", ("Node: 1", "Node: 0"), xgmi_bw="1").path("gpu0>gpu2") == "gpu0 gpu1 gpu2"
    assert chip.path("gpu0>gpu3") == "gpu0 cpu cpu gpu3"


def test_every_pair_of_a_clique_has_its_own_link(opened):
    chip = opened("rocm.txt", ("30", "15"), ("30", "15"))
    assert chip.times_ns(4800, "gpu0>gpu1", "gpu0>gpu2") == pytest.approx([250 + 100] * 2)
    assert not chip.topology.nodes["numa0.gpu1"].spec.forwards


def test_cpus_come_from_the_numa_nodes_or_else_from_the_hops(opened):
    assert opened("rocm.txt").of_kind("gpu") == ["numa0.gpu0", "numa0.gpu1", "numa1.gpu2", "numa2.gpu3"]
    chip = opened("rocm.txt", *[("Numa Node:", "")] * 4)
    assert chip.of_kind("gpu") == ["numa0.gpu0", "numa0.gpu1", "numa0.gpu2", "numa1.gpu3"]


def test_further_output_gives_the_architecture_and_the_count_of_links(opened):
    chip = opened("rocm.txt", (END, f"{BANDWIDTH}GPU[0]\t\t: GFX Version: \t\tgfx90a\n{END}"))
    assert (chip.time_ns(1440, "gpu0>gpu1"), chip.time_ns(1440, "gpu1>gpu2")) == (250 + 1440 / (4 * 36), 250 + 40)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (("XGMI", "XXXX"), "18: GPU0: unknown link type 'XXXX'"),
        (("XGMI", "PCIE"), "19: GPU1: its link type to GPU0 is 'XGMI', but line 18 says otherwise"),
        (("15", "N/A"), "4: GPU0: expected a number, found 'N/A'"),
        (("           72\n", "\n"), "4: GPU0: has 3 of 4 cells"),
        (("Link Type", "Other"), "32: the table 'Link Type between two GPUs' is missing"),
        (("Hops", "Weight"), "9: a second output starts here"),
    ],
)
def test_refusals(refusal, change, expected):
    assert refusal("rocm.txt", change).startswith(f"rocm.txt:{expected}")
