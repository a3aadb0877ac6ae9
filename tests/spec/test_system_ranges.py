"""A value that aisim suggests or prints for a system file can be written back into that file."""

import pytest

from aisim_gui.spec.system import load_system, with_system_overrides
from aisim_gui.spec.system_ranges import doubt_about, with_unit


@pytest.mark.parametrize(
    ("section", "key", "typed", "suggested", "value"),
    [
        ("gpu", "power", 700_000, "700000 mW", 700),
        ("gpu", "mem_bw", 3350, "3350 GB/s", 3.35e12),
        ("gpu", "mem_capacity", 80, "80 GiB", 80 * 2**30),
        ("gpu", "fp8_tc_flops", 1978, "1978 TFLOPS", 1.978e15),
        ("node", "p2p_latency", 10, "10 µs", 1e-5),
    ],
)
def test_the_suggested_value_is_accepted(section, key, typed, suggested, value):
    assert doubt_about(key, typed).endswith(f"write '{suggested}'")
    system = with_system_overrides(load_system("h100_sxm"), [f"{section}:{key}={suggested}"])
    assert getattr(getattr(system, section), key) == value


def test_an_exact_power_of_ten_gets_the_larger_unit():
    assert [with_unit("p2p_latency", seconds) for seconds in (1e-9, 1e-6, 1e-3)] == ["1 ns", "1 µs", "1 ms"]
