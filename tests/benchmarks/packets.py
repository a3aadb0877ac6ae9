"""The packet engine beside BookSim 2: accuracy, speed and growth. Linux only.

    .venv/bin/python tests/benchmarks/packets.py [--only accuracy|speed|growth] [--repeats 3]

BookSim is a program beside the checkout. The accuracy test runs it on configurations that are drawn at random, and
finds its saturation to 0.6%. docs/validation.md has the fixed configurations. Speeds are whole processes that take
turns, with the same network, load and cycles.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from processes import AISIM, as_installed, in_turns

BOOKSIM = Path(__file__).resolve().parents[3] / "shared" / "reference" / "booksim" / "booksim"
CYCLES = 40_000
COMMON = {"routing_function": "dim_order", "injection_rate_uses_flits": 1, "n": 2, "packet_size": 4}
INPUT_FIRST = {"vc_allocator": "separable_input_first", "sw_allocator": "separable_input_first"}
# Each is at 80% of its saturation.
SPEED_CASES = {
    "8×8 mesh, 4 VCs of 8": ({"topology": "mesh", "k": 8, "num_vcs": 4, "vc_buf_size": 8}, 0.32),
    "8×8 mesh, 1 VC of 4": ({"topology": "mesh", "k": 8, "num_vcs": 1, "vc_buf_size": 4}, 0.123),
    "8×8 torus, 4 VCs of 8": ({"topology": "torus", "k": 8, "num_vcs": 4, "vc_buf_size": 8}, 0.38),
    "4×4 mesh, 2 VCs of 2": ({"topology": "mesh", "k": 4, "num_vcs": 2, "vc_buf_size": 2}, 0.256),
    "16×16 mesh, 2 VCs of 8": ({"topology": "mesh", "k": 16, "num_vcs": 2, "vc_buf_size": 8}, 0.14),
}


def written(path, keys):
    path.write_text("".join(f"{key} = {value};\n" for key, value in (COMMON | keys).items()))
    return path


def booksim(config, rate, cycles=CYCLES):
    """A command for one period of warm-up and three of measurement, which never stops early for being steady."""
    keys = f"sample_period={cycles // 4} warmup_periods=1 max_samples=4 stopping_thres=0.0 acc_stopping_thres=0.0"
    return [BOOKSIM, config, f"injection_rate={rate:.6f}", "latency_thres=1000.0", *keys.split()]


def booksim_latency(config, rate):
    output = subprocess.run(booksim(config, rate), capture_output=True, text=True, check=False).stdout
    found = re.search(r"Overall Traffic Statistics.*?Packet latency average = (\S+)", output, re.DOTALL)
    return float(found[1]) if found else float("inf")


def booksim_saturation(config, limit, guess):
    low, high = 0.8 * guess, 1.2 * guess
    for _ in range(5):
        middle = (low + high) / 2
        low, high = (middle, high) if booksim_latency(config, middle) < limit else (low, middle)
    return (low + high) / 2


def load(config, *flags):
    return [*AISIM, "load", config, "--json", *map(str, flags)]


def ours(config, *flags):
    return json.loads(subprocess.check_output(load(config, *flags), stderr=subprocess.DEVNULL))


def random_keys(seed):
    choose = random.Random(seed).choice
    shape, (k, n) = choose(["mesh", "torus"]), choose([(4, 2), (4, 2), (8, 1), (5, 2), (3, 3), (2, 4), (6, 2)])
    patterns = ["uniform", "uniform", "tornado", "neighbor", "hotspot({{0,3,5},{1,2,1}})"]
    return {
        "topology": shape,
        "k": k,
        "n": n,
        "traffic": choose(patterns + ["transpose", "bitcomp", "bitrev", "shuffle"] * (k**n == 16)),
        "num_vcs": choose([2, 3, 4, 8] if shape == "torus" else [1, 2, 3, 4, 8]),
        "vc_buf_size": choose([1, 2, 4, 8, 16]),
        "packet_size": choose([1, 2, 4, 5, 8]),
        "routing_delay": choose([0, 1]),
        "credit_delay": choose([0, 1, 2]),
        "wait_for_tail_credit": choose([0, 0, 1]),
        "use_noc_latency": choose([0, 1]),
        **choose([{}, INPUT_FIRST]),
    }


def accuracy(folder, seeds):
    print("error of: saturation, and latency at 40% and 80% of saturation")
    errors = []
    for seed in seeds:
        config = written(folder / "drawn.cfg", keys := random_keys(seed))
        curve = ours(config)
        saturation = booksim_saturation(config, 3 * curve["zero_load_ns"], curve["saturation"])
        rates = [round(share * saturation, 6) for share in (0.4, 0.8)]
        points = ours(config, "--rates", ",".join(map(str, rates)))["points"]
        loaded = (point["latency_ns"] / booksim_latency(config, point["rate"]) - 1 for point in points)
        errors.append([curve["saturation"] / saturation - 1, *loaded])
        print(seed, *(f"{error:+7.1%}" for error in errors[-1]), *keys.values(), flush=True)
    for name, summary in (("median", statistics.median), ("worst", max)):
        print(name, *(f"{summary(map(abs, column)):7.1%}" for column in zip(*errors, strict=True)))


def speed(folder, repeats):
    for name, (keys, rate) in SPEED_CASES.items():
        config = written(folder / "speed.cfg", keys | INPUT_FIRST)
        peer = ["sh", "-c", '"$@"; true', "sh", *booksim(config, rate, 30_000)]  # a good run exits with 255
        (own_s, _), (peer_s, _) = in_turns(repeats, load(config, "--rates", rate, "--cycles", 30_000), peer)
        print(f"{name:26} {own_s:6.2f} s   BookSim {peer_s:6.2f} s   {peer_s / own_s:5.1f}×", flush=True)


def growth(folder, repeats):
    """Both meshes run at half of their bisection's capacity. A packet crosses 1 + 2(k² − 1)/3k routers on average."""
    for k, lengths in ((8, (30_000, 300_000)), (32, (10_000, 40_000))):
        config = written(folder / "growth.cfg", {"topology": "mesh", "k": k, "num_vcs": 4} | INPUT_FIRST)
        runs = in_turns(repeats, *(load(config, "--rates", 2 / k, "--cycles", cycles) for cycles in lengths))
        per_cycle = 2 / k * k**2 * (1 + 2 * (k**2 - 1) / (3 * k))
        marginal_ns = (runs[1][0] - runs[0][0]) / (per_cycle * (lengths[1] - lengths[0])) * 1e9
        sizes = (f"{cycles:,} cycles: {s:.2f} s, {mb:.0f} MB" for cycles, (s, mb) in zip(lengths, runs, strict=True))
        print(f"{k}×{k}: {marginal_ns:.0f} ns for each further flit-hop", *sizes, sep="; ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=("accuracy", "speed", "growth"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(24), help="the configurations to draw")
    arguments = parser.parse_args()
    as_installed()
    with tempfile.TemporaryDirectory() as folder:
        for test, size in ((accuracy, arguments.seeds), (speed, arguments.repeats), (growth, arguments.repeats)):
            if arguments.only in (None, test.__name__):
                test(Path(folder), size)


if __name__ == "__main__":
    main()
