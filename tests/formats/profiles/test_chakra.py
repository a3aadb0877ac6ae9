"""Chakra traces. On PAIR, a kB between the GPUs takes 1 µs."""

import pytest
from profiler_traces import chakra_node as node
from profiler_traces import makespan_us, study_of, write_chakra

from aisim_gui import InputError

METADATA, COMPUTE, SEND, RECEIVE, COLLECTIVE = 1, 4, 5, 6, 7


def test_kernels_are_serial_and_overlap_a_collective(tmp_path):
    for rank in (0, 1):
        write_chakra(
            tmp_path / "job" / f"job.{rank}.et",
            node(0, COMPUTE, time_us=10 + 20 * rank),
            node(1, COLLECTIVE, after=[0], comm_type=0, comm_size=50_000),
            node(2, COMPUTE, time_us=5, after=[1, 3], packed=False),
            node(3, COMPUTE, time_us=40),
        )
    # Rank 1 arrives at 30x. The all-reduce takes 50, beside the kernel of 40x, and the last kernel 5x.
    assert [makespan_us(tmp_path / "job", kernel_scale=x) for x in (1, 2)] == [85, 150]


def test_a_send_does_not_wait_for_its_receive(tmp_path):
    for rank in (0, 1):
        write_chakra(
            tmp_path / "job" / f"job.{rank}.et",
            node(0, SEND, comm_type=5, comm_size=10_000 * (1 + rank), comm_dst=1 - rank),
            node(1, RECEIVE, after=[0], comm_type=6, comm_size=10_000 * (2 - rank), comm_src=1 - rank),
            node(2, COMPUTE, time_us=7, after=[1]),
        )
    assert makespan_us(tmp_path / "job") == makespan_us(tmp_path / "job", recorded=True) == 27


def test_a_converted_trace_has_streams_groups_and_host_nodes(tmp_path):
    groups = '[{"pg_name": "5", "backend_config": "cuda:nccl", "ranks": [0, 1], "group_size": 2}]'
    path = write_chakra(
        tmp_path / "job.0.et",
        node(1, METADATA, inputs=groups),
        node(2, COLLECTIVE, "c10d::allgather_", 3, is_cpu_op=1, tid=1),
        node(3, COMPUTE, time_us=20, after=[2, 99], stream=7),
        node(4, COMPUTE, time_us=20, stream=7),
        node(5, COLLECTIVE, time_us=500, after=[2], stream=9, comm_type=2, comm_size=60_000, pg_name="5"),
    )
    assert makespan_us(path, recorded=True) == 503
    assert makespan_us(path) == 63  # each rank sends its whole input
    assert makespan_us(path, kernel_scale=2) == 83
    assert study_of(path).notes() == ["Data dependencies that name no node, and are left out: 1."]


def test_cycles_and_deadlocks_are_refused(tmp_path):
    with pytest.raises(InputError, match="data_deps: form a cycle"):
        study_of(write_chakra(tmp_path / "a.0.et", node(0, COMPUTE, after=[1]), node(1, COMPUTE, after=[0])))
    for rank in (0, 1):
        receive = node(0, RECEIVE, comm_size=1, comm_src=1 - rank)
        write_chakra(
            tmp_path / "job" / f"a.{rank}.et", receive, node(1, SEND, after=[0], comm_size=1, comm_dst=1 - rank)
        )
    with pytest.raises(InputError, match="wait for one another in a circle"):
        study_of(tmp_path / "job")
