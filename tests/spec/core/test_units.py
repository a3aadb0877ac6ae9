import pytest

from aisim_gui.spec.core.units import Quantity, format_bandwidth, format_bytes, format_time, significant

BYTES, GBS, NS = Quantity("B", whole=True), Quantity("GB/s", positive=True), Quantity("ns")


@pytest.mark.parametrize(
    ("quantity", "written", "value"),
    [
        (BYTES, "1 GB", 10**9),
        (BYTES, "1GiB", 2**30),
        (BYTES, "64 KB", 64_000),
        (BYTES, "64\N{NO-BREAK SPACE}KiB", 65_536),
        (BYTES, "1.1 KiB", 1127),
        (BYTES, "1e9", 10**9),
        (BYTES, "4096.0", 4096),
        (BYTES, "010", 10),
        (BYTES, "0x1000", 4096),
        (BYTES, "1_048_576", 2**20),
        (BYTES, "1,048,576", 2**20),
        (BYTES, "1 048 576", 2**20),
        (BYTES, "9007199254740993", 2**53 + 1),
        (GBS, "5e1", 50),
        (GBS, "1e-9", 1e-9),
        (GBS, "400 Gb/s", 50),
        (GBS, "400 Gbps", 50),
        (GBS, "400 GBps", 400),
        (GBS, "1 GiB/s", 1.073741824),
        (GBS, "3.35 TB/s", 3350),
        (NS, "0.1 us", 100),
        (NS, "10 µs", 10_000),
        (NS, "500 ps", 0.5),
        (NS, "2 msec", 2e6),
        (Quantity("mm"), "1.5 cm", 15),
        (Quantity("ns/mm"), "5 ns/m", 0.005),
    ],
)
def test_reading(quantity, written, value):
    assert quantity(written) == value


@pytest.mark.parametrize(
    ("quantity", "written", "cause"),
    [
        (BYTES, "10 ns", "is a time, but a size is needed"),
        (GBS, "64 GB", "is a size, but a bandwidth is needed"),
        (BYTES, "64 Kb", "unknown unit"),
        (GBS, "400 gb/s", "unknown unit"),
        (BYTES, "1.5", "whole number"),
        (BYTES, "4,096", "ambiguous"),
        (BYTES, "1e19", "past the limit"),
        (GBS, "0", "more than zero"),
        (NS, "-1", "negative"),
        (NS, "\N{MINUS SIGN}1", "negative"),
        (NS, ".nan", "finite"),
        (NS, "Infinity", "finite"),
        (NS, None, "needs a value"),
        pytest.param(NS, "1" * 100_000 + "!", "at most 100 characters", id="endless digits"),
    ],
)
def test_refusing(quantity, written, cause):
    with pytest.raises(ValueError, match=cause):
        quantity(written)


def test_writing():
    numbers = [0.0, -0.0, -1e-12, 0.012345, 9.996, 100, -2.5, 1234567.8]
    assert [significant(number) for number in numbers] == ["0", "0", "0", "0.0123", "10", "100", "-2.5", "1,234,568"]
    assert [format_time(ns) for ns in (999.4, 999.6, 2.5e6, 7.2e12)] == ["999 ns", "1 µs", "2.5 ms", "7,200 s"]
    assert [format_bytes(nbytes) for nbytes in (0, 4096, 10_000, 2**30)] == ["0 B", "4 KiB", "10 kB", "1 GiB"]
    assert [format_bandwidth(gbs) for gbs in (0.5, 3350, float("inf"))] == ["500 MB/s", "3.35 TB/s", "no limit"]
