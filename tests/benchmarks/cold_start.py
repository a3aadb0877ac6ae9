"""From a cold process to an answer, beside aiconfigurator-core. Linux only.

    python3 -m venv /tmp/peer && /tmp/peer/bin/pip install aiconfigurator-core==0.12.0
    .venv/bin/python tests/benchmarks/cold_start.py [/tmp/peer/bin/python]

Both price the prefill and the first decode step of one sequence of 1,024 tokens on an H100.
"""

import subprocess
import sys

from processes import AISIM, as_installed, in_turns

REPEATS = 7
QUESTIONS = {"Llama-3.1-8B": 1, "Llama-3.1-70B": 4}  # with their tensor-parallel GPUs
PEER = """
import sys
from aiconfigurator_core.sdk import EngineHandle
engine = EngineHandle.compile("meta-llama/Meta-" + sys.argv[1], "h100_sxm", "trtllm", tp_size=int(sys.argv[2]))
print(engine.predict_prefill_latency(1, 1024), engine.predict_decode_latency(1, 1024))
"""


def main(peer_python=None):
    as_installed()
    for model, gpus in QUESTIONS.items():
        ours = [*AISIM, "model", "h100_sxm", model, "--batch=1", "--isl=1024", f"--tp={gpus}"]
        commands = [ours, [peer_python, "-c", PEER, model, str(gpus)]] if peer_python else [ours]
        for command in commands:  # so that neither is timed while it writes its bytecode
            subprocess.run(command, capture_output=True, check=True)
        (ours_s, _), *peer = in_turns(REPEATS, *commands)
        beside = f", peer {peer[0][0]:.2f} s, ratio {ours_s / peer[0][0]:.2f}" if peer else ""
        print(f"aisim model {model}: {ours_s:.2f} s{beside}")
    (help_s, _), (empty_s, _) = in_turns(REPEATS, [*AISIM, "--help"], [sys.executable, "-c", ""])
    print(f"aisim --help: {help_s:.3f} s, an empty Python {empty_s:.3f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
