import pytest


def uniform(gpus, cell):
    rows = [f"GPU{row} " + " ".join("X" if row == column else cell for column in range(gpus)) for row in range(gpus)]
    return "\n".join([" ".join(f"GPU{column}" for column in range(gpus)) + " CPU Affinity", *rows])


def test_two_nvlinks_are_twice_as_fast_as_one_and_none_is_no_link(opened):
    chip = opened("smi.txt", nvlink_latency="0")
    assert (chip.time_ns(5000, "gpu0>gpu1"), chip.time_ns(5000, "gpu0>gpu2")) == (100, 200)
    assert chip.links("gpu0", "gpu3") == []
    assert chip.path("gpu0>gpu3") == "gpu0 pcie0 pcie2 cpu cpu gpu3"
    assert chip.time_ns(5000, "gpu0>gpu3") == 5 * 250 + 5000 / 20


def test_pcie_tree_gives_the_paths_of_the_matrix(opened):
    chip = opened("smi.txt")
    assert chip.path("gpu0>nic0") == "gpu0 pcie0 nic0"
    assert chip.path("gpu1>nic0") == "gpu1 pcie1 pcie2 pcie0 nic0"
    assert chip.path("gpu2>gpu3") == "gpu2 cpu gpu3"
    nic = chip.topology.nodes["numa0.nic0"]
    assert (nic.spec.note, nic.written.line) == ("ib0", 6)


def test_links_into_a_switch_are_shared_among_peers(opened):
    chip = opened(uniform(8, "NV12"))
    assert chip.time_ns(3000, "gpu0>gpu7") == 500 + 10
    assert chip.times_ns(3000, "gpu0>gpu1", "gpu0>gpu2") == pytest.approx([500 + 20] * 2)


def test_a_clique_that_a_gpu_has_links_for_is_direct_unless_corrected(opened):
    pairs = "gpu0>gpu1", "gpu0>gpu2"
    assert opened(uniform(4, "NV6")).times_ns(1500, *pairs) == pytest.approx([250 + 10] * 2)
    assert opened(uniform(4, "NV6"), nvlink_wiring="switch").times_ns(1500, *pairs) == pytest.approx([500 + 20] * 2)


def test_affinity_parts_gpus_whose_pcie_path_is_hidden(opened):
    text = "GPU0 GPU1 CPU Affinity\nGPU0 X NV2 0-7\nGPU1 NV2 X {}\n"
    assert opened(text.format("0-7")).of_kind("gpu") == ["numa0.gpu0", "numa0.gpu1"]
    assert opened(text.format("8-15")).of_kind("gpu") == ["numa0.gpu0", "numa1.gpu1"]


def with_affinities(text, *columns):
    header, *rows = text.splitlines()
    return "\n".join([header + " NUMA Affinity", *(f"{row} {each}" for row, each in zip(rows, columns, strict=True))])


@pytest.mark.parametrize(
    ("cell", "columns", "cpus"),
    [
        ("SYS", ["0-7 0", "0-7 0", "8-15 1", "8-15 1"], "0011"),
        ("SYS", ["0-15 3", "0-15 1", "0-15 3", "0-15 1"], "0101"),
        ("SYS", ["0-7 N/A", "0-7 N/A", "0-7 N/A", "8-15 N/A"], "0001"),
        ("SYS", ["0-15 N/A"] * 4, "0000"),
        ("SYS", ["N/A N/A"] * 4, "0123"),
        ("PHB", ["0-7 0", "0-7 0", "8-15 1", "8-15 1"], "0011"),
        ("PXB", ["0-7 0", "0-7 0", "8-15 1", "8-15 1"], "0000"),
    ],
)
def test_affinity_counts_before_the_cells(opened, cell, columns, cpus):
    chip = opened(with_affinities(uniform(4, cell), *columns))
    assert chip.of_kind("gpu") == [f"numa{cpu}.gpu{gpu}" for gpu, cpu in enumerate(cpus)]
    assert len(chip.of_kind("cpu")) == len(set(cpus))


def test_cells_count_where_every_gpu_has_every_core(opened):
    chip = opened("smi.txt", *[("0-7\t0", "0-15\t0-1")] * 2, *[("8-15\t1", "0-15\t0-1")] * 2)
    assert chip.of_kind("gpu") == ["numa0.gpu0", "numa0.gpu1", "numa1.gpu2", "numa1.gpu3"]


def test_a_nic_far_from_everything_has_its_own_cpu_only_where_sys_means_that(opened):
    text = "GPU0 GPU1 NIC0 CPU Affinity NUMA Affinity\nGPU0 X {0} SYS 0-7 0\nGPU1 {0} X SYS 0-7 0\nNIC0 SYS SYS X"
    assert opened(text.format("NODE")).of_kind("nic") == ["numa1.nic0"]
    chip = opened(text.format("SYS"))
    assert chip.of_kind("nic") == ["numa0.nic0"]
    assert chip.notes == ("the matrix does not show the CPU of NIC0, so the first CPU is used",)


def test_one_gpu(opened):
    assert opened(uniform(1, "")).time_ns(240, "gpu0>cpu") == 250 + 10


def test_a_slower_nvlink_is_not_silently_bypassed(opened, refusal):
    assert opened(uniform(8, "NV12"), nvlink_latency="2 us").path("gpu0>gpu1") == "gpu0 nvswitch gpu1"
    assert "must be at least nvlink_latency (250 ns)" in refusal("smi.txt", pcie_latency="10")


@pytest.mark.parametrize(
    "changes",
    [
        [("\tGPU0", "me@box:~$ nvidia-smi topo -m\n\t\x1b[4mGPU0"), ("NUMA Affinity", "NUMA Affinity\x1b[0m")],
        [("\tGPU0", "```\n\t[4mGPU0"), ("NUMA Affinity", "NUMA Affinity[0m")],
        [("\tGPU0", "| | GPU0 |"), ("\nGPU0\t", "\n|---|---|\n| GPU0 | ")],
        [("\t X \t", "\N{NO-BREAK SPACE}X\N{NO-BREAK SPACE}"), ("SYS", "SOC")],
    ],
)
def test_pasted_forms(opened, changes):
    assert opened("smi.txt", *changes).topology.flat_form() == opened("smi.txt").topology.flat_form()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (("NV2", "NV4"), "3: GPU1: its path to GPU0 is NV2, but line 2 says NV4"),
        (("PXB", "PBX"), "3: GPU1: unknown path 'PBX' to NIC0"),
        (("NV2", "OK"), "2: GPU0: this is the matrix of `topo -p2p`"),
        (("\tSYS\tPIX", "\nSYS\tPIX"), "2: GPU0: has 3 of 5 cells; the line may be cut short or wrapped"),
        (("NIC0\tPIX\tPXB\tSYS\tSYS\t X\n", ""), "7: expected the row of 'NIC0', found 'NIC'"),
        (("\tGPU0\tGPU1", ""), "2: the line of headings (GPU0, GPU1 …) is missing"),
        (("NIC Legend:", uniform(2, "PHB")), "8: a second matrix starts here"),
    ],
)
def test_refusals(refusal, change, expected):
    assert refusal("smi.txt", change).startswith(f"smi.txt:{expected}")
