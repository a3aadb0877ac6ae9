"""Traces whose stamps contradict one another still give a graph that runs, or else a clear error."""
# ruff: noqa: B023  (each lambda is called at once)

import os
import random
from contextlib import suppress

import pytest
from profiler_traces import Kineto, chakra_node, overlapped_step, study_of, write_chakra

from aisim_gui import InputError

CASES = int(os.environ.get("AISIM_FUZZ_CASES", 12))
CALLS = "cudaStreamWaitEvent", "cudaEventRecord", "cudaStreamSynchronize", "cudaEventSynchronize", "cudaFree"


def random_trace(draw, rank, ranks):
    trace, latest = Kineto(rank, ranks), draw.choice([6, 60, 600])
    trace.kernel(0, 1, 2)
    for _ in range(draw.randrange(30)):
        trace.thread, stream = draw.randrange(3), draw.randrange(3)
        called, ran = (sorted(draw.randrange(latest) for _ in range(2)) for _ in range(2))
        draw.choice(
            [
                lambda: trace.kernel(called[0], *ran, stream),
                lambda: trace.span("kernel", "unlaunched", *ran, stream),
                lambda: trace.collective(called[0], *ran, 4000, stream=stream),
                lambda: trace.copy("Memcpy DtoH (Device -> Pageable)", called, ran, 4000),
                lambda: trace.call(draw.choice(CALLS), *called),
                lambda: trace.span("user_annotation", f"ProfilerStep#{stream}", *called),
            ]
        )()
    return trace


@pytest.mark.parametrize("seed", range(CASES))
def test_any_stamps_give_a_replay_whose_steps_add_up(tmp_path, seed):
    draw, ranks = random.Random(seed), 1 + seed % 2
    for rank in range(ranks):
        random_trace(draw, rank, ranks).write(tmp_path / "job" / f"{rank}.json")
    study = study_of(tmp_path / "job", recorded=seed % 4 < 2)
    summary = study.trace_summary()
    assert sum(summary["critical_path"].values()) == pytest.approx(study.makespan_ns)
    for step in summary["steps"]:
        parts_ns = [step[key] for key in summary["critical_path"]]
        assert sum(parts_ns) == pytest.approx(step["total_ns"], abs=1e-3)


@pytest.mark.parametrize("seed", range(CASES))
def test_damaged_bytes_never_give_a_traceback(tmp_path, seed):
    draw = random.Random(seed)
    nodes = [chakra_node(at, 4 + at % 4, "n", 5, range(at), comm_size=9, comm_dst=1, comm_src=1) for at in range(6)]
    for path in (overlapped_step().write(tmp_path / "t.json"), write_chakra(tmp_path / "t.0.et", *nodes)):
        content = bytearray(path.read_bytes())
        for _ in range(draw.randint(1, 3)):
            content[draw.randrange(len(content))] = draw.choice([*b"-09e\x00\x01\x07", draw.randrange(256)])
        path.write_bytes(content)
        with suppress(InputError):
            assert study_of(path).trace_summary()["steps"]
