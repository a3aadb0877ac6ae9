import pytest

from aisim_gui import GraphEngine, InputError, load_topology
from aisim_gui.formats.importers import import_topology


@pytest.fixture
def imported(files):
    def read(old="", new="", **corrections):
        text = (files / "small_soc.yaml").read_text(encoding="utf-8").replace(old, new)
        return import_topology(text.encode(), "soc.yaml", corrections)

    return read


def read_ns(topology):
    engine = GraphEngine(topology)
    handle = engine.submit({"type": "dma_read", "src": "x0y0", "dst": "x1y1", "nbytes": 2400, "network": "noc0"})
    return engine.get_completion(handle)[1]["total_ns"]


def test_every_cell_gets_routers_and_the_tori_fit_the_grid(imported):
    topology = imported().topology
    endpoints = {name: node.spec.kind for name, node in topology.nodes.items() if not node.spec.forwards}
    workers = dict.fromkeys(("x1y0.core", "x2y0.core", "x1y1.core"), "pe_dma")
    assert endpoints == {"x0y0.dram": "hbm", "x2y1.eth": "nic", **workers}
    assert len(topology.nodes) == 2 * 6 + 5
    assert topology.nodes["x0y0.dram"].spec.capacity_bytes == 2**20
    assert read_ns(topology) == pytest.approx(94 + 9 * (3 + 2) + 103 + 100)


def test_assumptions_are_listed_and_can_be_corrected(imported):
    result = imported(hop_cycles="20", clock_ghz="2")
    values = {assumption.name: assumption.value for assumption in result.assumptions}
    assert (values["hop_cycles"], values["dram_send"]) == ("20", "24")
    assert "dram_bank_size" not in values
    assert read_ns(result.topology) == pytest.approx((94 + 20 * 5 + 103 + 100) / 2)


def test_each_dram_bank_gets_a_controller(imported):
    assert [each.among for each in imported().topology.controllers.values()] == [("x0y0.dram",)]


def test_the_architecture_chooses_the_figures(imported):
    assert imported("WORMHOLE_B0", "BLACKHOLE").topology.clock_ghz == 1.35


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("WORMHOLE_B0", "QUASAR", "soc.yaml:2: arch_name: the file gives no networks or rates"),
        ("x_size: 3", "x_size: tbd", "soc.yaml:1: x_size:"),
        ("x_size: 3", "x_size: 1000000", "soc.yaml:1: x_size:"),
        ("[2-1]", "[3-1]", "soc.yaml:5: eth: tile 3-1 lies outside the 3×2 grid"),
        ("[2-1]", "[1-1]", "soc.yaml:5: eth: tile 1-1 is also under functional_workers"),
        ("[2-1]", "[2, 1]", "soc.yaml:5: eth: expected a tile such as 1-2, found '2'"),
    ],
)
def test_mistakes(imported, old, new, message):
    with pytest.raises(InputError) as caught:
        imported(old, new)
    assert str(caught.value).startswith(message)


@pytest.mark.parametrize(("sample", "chip"), [("wormhole_b0_8x10", "wormhole"), ("blackhole_140_arch", "blackhole")])
def test_the_vendors_descriptors_give_the_bundled_chips(samples, sample, chip):
    theirs, ours = load_topology(samples / "tt-soc" / f"{sample}.yaml").flat_form(), load_topology(chip).flat_form()
    assert theirs | {"name": chip, "description": ours["description"]} == ours


def test_the_other_samples_open_or_are_refused(samples):
    for name, workers in (("arch-wormhole", 80), ("arch-blackhole", 140), ("wormhole_b0_1x1", 1)):
        nodes = load_topology(samples / "tt-soc" / f"{name}.yaml").nodes.values()
        assert sum(node.spec.kind == "pe_dma" for node in nodes) == workers
    with pytest.raises(InputError, match="none are known for 'QUASAR'"):
        load_topology(samples / "tt-soc" / "quasar_32_arch.yaml")
