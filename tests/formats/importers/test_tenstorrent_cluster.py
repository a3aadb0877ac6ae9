import pytest


def test_channels_are_bonded_and_chips_forward(opened):
    chip = opened("cluster.yaml")
    assert chip.time_ns(2500, "chip0>chip1") == 600 + 2500 / 25
    assert chip.path("chip0>chip3") == "chip0 chip1 chip2 chip3"  # the host reaches both, but does not forward
    assert chip.time_ns(2500, "chip0>chip3") == 3 * 600 + 2500 / 12.5
    assert chip.time_ns(2400, "host>chip1") == 250 + 600 + 2400 / 24
    assert chip.links("chip1", "chip2")[0].written.line == 10


def test_a_cable_listed_from_both_ends_counts_once(opened):
    again = ("[\n", "[\n[{chip: 2, chan: 6}, {chip: 1, chan: 6}],")
    assert opened("cluster.yaml", again, ethernet_bw="400 Gb/s").time_ns(500, "chip1>chip2") == 600 + 10


def test_blackhole_has_its_own_rates(opened):
    chip = opened("cluster.yaml", *[("Wormhole", "blackhole")] * 4)
    assert chip.time_ns(5000, "chip1>chip2") == 600 + 5000 / 50
    assert chip.time_ns(4800, "host>chip0") == 250 + 4800 / 48


def test_a_mesh_routes_along_y_and_then_x(opened):
    chip = opened("cluster.yaml", ("[\n", "[\n[{chip: 0, chan: 1}, {chip: 3, chan: 1}],"))
    assert (chip.path("chip0>chip2"), chip.path("chip1>chip3")) == ("chip0 chip3 chip2", "chip1 chip2 chip3")


def test_connections_to_other_hosts_are_noted(opened):
    remote = "ethernet_connections_to_remote_devices: [[{chip: 0, chan: 1}, {remote_chip_id: 77, chan: 1}]]\n"
    chip = opened("cluster.yaml", ("harvesting", remote + "harvesting"))
    assert chip.notes == ("left out 1 Ethernet channel to other hosts' chips (line 14)",)


def test_shelves_are_groups(opened):
    chip = opened("cluster.yaml", ("[0, 1, 0, 0]", "[0, 0, 0, 1]"))
    assert chip.of_kind("gpu")[2:] == ["rack0.shelf0.chip2", "rack0.shelf1.chip3"]


def test_chips_without_coordinates(opened):
    assert opened("arch: {0: Blackhole}\nchips: {}\nethernet_connections: []\n").of_kind("gpu") == ["chip0"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (("chip: 3", "chip: 7"), "11: chip: chip 7 is not under arch or chips"),
        (("chan: 9", "chan: 8"), "9: chan: channel 8 of chip 0 is already connected, on line 8"),
        (("chan: 9", "chan: tbd"), "9: chan: expected a number, found 'tbd'"),
        (("chip: 3", "chip: 2"), "11: chip: joins chip 2 to itself"),
        ((", {chip: 2, chan: 6}", ""), "7: ethernet_connections: entry 3 must be a pair of {chip, chan}"),
        (("[1, 1, 0, 0]", "[1, 1]"), "5: 2: expected four numbers"),
    ],
)
def test_refusals(refusal, change, expected):
    assert refusal("cluster.yaml", change).startswith(f"cluster.yaml:{expected}")
