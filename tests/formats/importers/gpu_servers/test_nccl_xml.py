import pytest

BARE = '<system>\n<cpu numaid="0"><pci busid="0:1"/><pci busid="0:2"/><pci busid="0:3"/></cpu></system>'


def server(*gpu_contents):
    gpus = "\n".join(
        f'<pci busid="{bus}" link_speed="" link_width="0"><gpu sm="90">{inner}</gpu></pci>'
        for bus, inner in enumerate(gpu_contents)
    )
    return f'<system>\n<cpu numaid="-1">{gpus}</cpu></system>'


def test_nvlinks_listed_at_both_ends_are_one_link_at_their_summed_rate(opened):
    chip = opened("nccl.xml")
    assert chip.of_kind("gpu") == ["numa0.gpu0", "numa0.gpu1", "numa1.gpu2"]
    assert chip.time_ns(4000, "gpu1>gpu0") == 250 + 4000 / 40
    assert chip.time_ns(4000, "gpu0>gpu2") == 250 + 4000 / 20
    (link,) = chip.links("gpu0", "gpu1")
    assert (link.written.line, link.written["bw_gbs"]) == (6, "assumed: nvlink_bw")


def test_a_pair_without_nvlink_crosses_pcie_and_the_cpus(opened):
    chip = opened("nccl.xml")
    assert chip.path("gpu1>gpu2") == "gpu1 pcie0 cpu cpu gpu2"
    assert chip.time_ns(6000, "gpu1>gpu2") == 4 * 250 + 6000 / 6  # eight lanes of PCIe 3
    assert opened("nccl.xml", cpu_link_bw="2", pcie_latency="1 us").time_ns(6000, "gpu1>gpu2") == 4000 + 3000


def test_port_speed_is_in_megabits(opened):
    assert opened("nccl.xml").time_ns(2500, "gpu0>net0") == 3 * 250 + 2500 / 12.5
    assert opened("nccl.xml", ("100000", "-1")).time_ns(2500, "gpu0>net0") == 3 * 250 + 2500 / 1.25


def test_all_switches_carry_one_transfer_together(opened):
    links = "".join(f'<nvlink target="f{switch}" count="5" tclass="0x068000"/>' for switch in range(2))
    chip = opened(server(links, links))
    assert chip.path("gpu0>gpu1") == "gpu0 nvswitch gpu1"
    assert chip.time_ns(2060, "gpu0>gpu1") == 2 * 250 + 2060 / (10 * 20.6)


def test_links_to_itself_or_to_an_absent_gpu_are_dropped(opened):
    text = server('<nvlink target="0" count="12"/>', '<nvlink target="9" count="12"/>')
    assert opened(text).time_ns(1200, "gpu0>gpu1") == 2 * 250 + 1200 / 12
    assert opened(text).notes[0].startswith("left out 2 GPU links whose target is the GPU itself or is not in the file")
    assert "to itself" in opened(text).assumptions["nvlinks_per_gpu"].reason
    assert opened(text, nvlinks_per_gpu="12", nvlink_bw="25").time_ns(1200, "gpu0>gpu1") == 2 * 250 + 1200 / 300


def test_xgmi_and_chip_to_chip_links(opened):
    chip = opened(server('<xgmi target="1" count="2"/><c2c bw="45000" count="10"/>', ""), nvlink_bw="48")
    assert chip.time_ns(960, "gpu1>gpu0") == 250 + 10
    assert chip.time_ns(4500, "gpu0>cpu") == 250 + 10


def test_a_second_rank_on_a_gpu_adds_no_links(opened):
    links = '<nvlink target="f" count="18" tclass="0x068000"/>'
    chip = opened(server(f'{links}</gpu><gpu sm="90">{links}', links))
    assert [link.spec.bw_gbs for link in chip.links("gpu0", "nvswitch")] == [370.8]


@pytest.mark.parametrize(
    ("gcn", "bw_gbs"),
    [
        ("gfx908", 24),
        ("906", 24),
        ("", 24),
        ("910", 36),
        ("gfx90a:sramecc+:xnack-", 36),
        ("gfx942", 48),
        ("gfx950", 48),
    ],
)
def test_the_rate_of_xgmi_follows_the_architecture(opened, gcn, bw_gbs):
    chip = opened(server('<xgmi target="1" count="2"/>', ""), ('sm="90"', f'sm="110" gcn="{gcn}"'))
    assert chip.time_ns(2880, "gpu0>gpu1") == 250 + 2880 / (2 * bw_gbs)


def switches(*contents):
    """A CPU for each (bus id, inner XML) of a PCIe 5 switch, with one GPU under that."""
    speed = 'link_speed="32 GT/s" link_width="16"'
    cpus = "\n".join(
        f'<cpu numaid="{n}"><pci busid="{bus}" {speed}>{inner}<pci busid="g{n}" {speed}><gpu/></pci></pci></cpu>'
        for n, (bus, inner) in enumerate(contents)
    )
    return f"<system>\n{cpus}</system>"


def test_a_pcilink_joins_its_switches_once(opened):
    chip = opened(switches(("a", '<pcilink target="B"/>'), ("b", '<pcilink target="a"/><pcilink target="c"/>')))
    assert chip.path("gpu0>gpu1") == "gpu0 pcie0 pcie1 gpu1"
    assert [link.spec.bw_gbs for link in chip.links("pcie0", "pcie1")] == [48]
    assert chip.notes == ("left out 1 pcilink whose target is not another switch in the file (line 3)",)


def test_bridges_with_one_bus_id_stay_apart(opened):
    assert opened(switches(("a", ""), ("a", ""))).path("gpu0>gpu1") == "gpu0 pcie0 cpu cpu pcie1 gpu1"


def test_the_parts_of_a_fused_port_carry_no_data(opened):
    ports = '<net speed="50000" net="0"/><net speed="50000" net="0"/><net net="1"'
    assert opened("nccl.xml", ("<net", ports)).topology.flat_form() == opened("nccl.xml").topology.flat_form()


def test_the_functions_of_a_nic_share_its_pcie_link(opened):
    second = '</nic></pci><pci busid="0000:13:00.1" class="0x020700"><nic><net speed="200000"/></nic>'
    chip = opened("nccl.xml", ("100000", "200000"), ("</nic>", second))
    assert chip.times_ns(2400, "gpu0>net0", "gpu1>net1") == pytest.approx([3 * 250 + 2 * 2400 / 24] * 2)


def test_devices_with_only_a_bus_id(opened, refusal):
    assert len(opened(BARE).of_kind("gpu")) == 3
    chip = opened(BARE, nic_bus_ids="0:2")
    assert (chip.of_kind("gpu"), chip.of_kind("nic")) == (["numa0.gpu0", "numa0.gpu1"], ["numa0.nic0"])
    assert "no device without a class is at '0:4'" in refusal(BARE, nic_bus_ids="0:4")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (('count="2"', 'count="tbd"'), "6: count: expected a number, found 'tbd'"),
        (('count="2"', 'count="3"'), "11: count: is 2 here, but 3 at the link's other end on line 6"),
        (("8 GT/s", "fast"), "21: link_speed: expected one of 2.5, 5, 8, 16, 32, 64 and then GT/s, found 'fast'"),
        (('busid="0000:13', 'busid="0000:12'), "15: busid: '0000:12:00.0' is already on line 9"),
        (("<nvlink", "<nvlnk"), "6: unknown element 'nvlnk' in <gpu>; did you mean 'nvlink'?"),
        (('numaid="1"', 'numaid="1" host_hash="0x2"'), "20: host_hash: a second host starts here"),
        (("</system>", ""), "28: not valid XML: no element found; the file may be cut short"),
        (("<system", "$ cat topo.xml\n<system"), "1: not valid XML: not well-formed (invalid token); remove the text"),
    ],
)
def test_refusals(refusal, change, expected):
    assert refusal("nccl.xml", change).startswith(f"nccl.xml:{expected}")
