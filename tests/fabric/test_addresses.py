import pytest
from building import topology

from aisim_gui import PhysicalAddress, load_topology
from aisim_gui.fabric.addresses import AddressMap


@pytest.fixture(scope="module")
def chiplet():
    return AddressMap(load_topology("chiplet"))


def test_the_layout_of_an_address():
    address = PhysicalAddress(package=1, cube=0x0F, memory=2, offset=0x1234)
    assert address.encode() == 0x010F020000001234
    assert PhysicalAddress.decode(0x010F020000001234) == address
    assert str(address) == "0x01_0f_02_0000001234"
    assert PhysicalAddress(255, 255, 255, 2**40 - 1).encode() == 2**64 - 1


@pytest.mark.parametrize("fields", [(256, 0, 0, 0), (0, -1, 0, 0), (0, 0, 256, 0), (0, 0, 0, 2**40)])
def test_a_field_must_fit_its_bits(fields):
    with pytest.raises(ValueError, match="is from 0 to"):
        PhysicalAddress(*fields)


@pytest.mark.parametrize(
    ("fields", "node"),
    [((0, 0, 0), "sip0.cube0.hbm0"), ((0, 2, 3), "sip0.cube2.hbm3"), ((1, 10, 4), "sip1.cube10.sram")],
)
def test_memories_are_numbered_in_natural_order(chiplet, fields, node):
    assert chiplet.resolve(PhysicalAddress(*fields).encode()) == node
    assert chiplet.base_of(node) == PhysicalAddress(*fields)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ((2, 0, 0), "the last package is 1"),
        ((0, 16, 0), "the last cube of that package is 15"),
        ((0, 0, 5), "the last memory of that cube is 4"),
        ((0, 0, 4, 32 * 2**20), "past the end of sip0.cube0.sram"),
    ],
)
def test_unmapped_addresses(chiplet, fields, cause):
    with pytest.raises(ValueError, match=cause):
        chiplet.resolve(PhysicalAddress(*fields).encode())


def test_a_chip_without_packages_or_without_memory():
    cubes = AddressMap(topology("nodes: {cube1.hbm: {kind: hbm}, cube0.hbm: {kind: hbm}, noc: {kind: router}}"))
    assert (cubes.resolve(PhysicalAddress(0, 1, 0).encode()), cubes.base_of("noc")) == ("cube1.hbm", None)
    with pytest.raises(ValueError, match="no hbm or sram"):
        AddressMap(topology("nodes: {a: {kind: gpu}}")).resolve(0)
