"""Open a PyTorch profiler trace of 500 MB, and replay it. The target for opening is 30 s of CPU and 2 GB.

The trace is one rank of the tour's job, for thousands of steps. `--file` takes a trace of your own instead.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

GENERATOR = Path(__file__).resolve().parents[2] / "packaging" / "training_trace.py"
STEPS_IN_A_BLOCK = 20
ANALYSE = "import sys; from aisim_gui import Study; print(Study(*sys.argv[1:]).makespan_ns)"
# What Kineto writes about each kernel, besides what a replay reads.
LAUNCH = {"External id": 12945, "queued": 0, "device": 0, "context": 1, "registers per thread": 96, "shared memory": 0}
LAUNCH |= {"blocks per SM": 1.18, "warps per SM": 9.48, "grid": [128, 1, 1], "block": [256, 1, 1]}


def write_trace(path: Path, nbytes: int) -> None:
    """Repeat a block of steps, with the operator and the flow events that accompany each launch."""
    trace = next(runpy.run_path(str(GENERATOR))["traces"](8, STEPS_IN_A_BLOCK))
    block = trace.pop("traceEvents")
    length_us = max(event["ts"] + event["dur"] for event in block)
    with path.open("w") as file:
        file.write(json.dumps(trace)[:-1] + ', "traceEvents": [\n')
        for number in range(sys.maxsize):
            for event in block:
                own = event | {"ts": round(event["ts"] + number * length_us, 3), "args": dict(event["args"])}
                events = [own]
                if own["name"].startswith("ProfilerStep"):
                    own["name"] = f"ProfilerStep#{int(own['name'][13:]) + number * STEPS_IN_A_BLOCK}"
                if "correlation" in own["args"]:
                    own["args"]["correlation"] += number * len(block)
                    flow = {key: own[key] for key in ("pid", "tid", "ts")}
                    events.append({"ph": "f", "id": own["args"]["correlation"], **flow, "cat": "ac2g", "name": "ac2g"})
                if own["cat"] == "kernel":
                    own["args"] |= LAUNCH
                    events.append(own | {"cat": "cpu_op", "name": "aten::add", "args": {"External id": 12945}})
                file.writelines(f"  {json.dumps(each)},\n" for each in events)
            if file.tell() >= nbytes:
                break
        file.write('{"ph": "M"}]}\n')


def measure(title: str, *words: str, program: tuple[str, str] = ("-m", "aisim_gui")) -> None:
    process = subprocess.Popen([sys.executable, *program, *words], stdout=subprocess.PIPE, text=True)
    first_line = process.stdout.read().partition("\n")[0]
    usage = os.wait4(process.pid, 0)[2]
    print(f"{title}: {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1e6:.2f} GB\n  {first_line}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--file", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not (trace_path := arguments.file):
            write_trace(trace_path := Path(folder, "trace.json"), arguments.megabytes * 10**6)
        measure("Open", "check", str(trace_path))
        measure("Open and replay as recorded", "run", "a100_sxm", str(trace_path), "--recorded")
        measure("Open and simulate on another GPU", "run", "h100_sxm", str(trace_path))
        measure("Also analyse it, as the window's worker does", "h100_sxm", str(trace_path), program=("-c", ANALYSE))
