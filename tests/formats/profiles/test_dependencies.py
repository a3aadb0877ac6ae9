"""Each rule that turns a PyTorch trace into dependencies, shown by a change whose answer is worked out by hand."""

import pytest
from profiler_traces import Kineto, makespan_us, overlapped_step, study_of, two_ranks


@pytest.fixture
def scaled(tmp_path):
    def replay(trace, *scales, **keys):
        path = trace.write(tmp_path / "trace.json")
        return [makespan_us(path, recorded=True, kernel_scale=scale, **keys) for scale in scales]

    return replay


def test_a_stream_is_serial_and_a_synchronise_keeps_only_its_leftover(scaled):
    trace = Kineto()
    trace.kernel(0, 3, 103)
    trace.kernel(10, 104, 204)
    trace.call("cudaStreamSynchronize", 20, 209)
    trace.kernel(229, 232, 242)  # 20 µs of host work, and 3 from the launch's start
    # 3 + 100x + 1 + 100x + 5 + 20 + 3 + 10x
    assert scaled(trace, 1, 0.5, 2) == [242, 137, 452]


def test_the_host_limits_fast_kernels_and_a_launchs_latency_vanishes_behind_slow_ones(scaled):
    trace = Kineto()
    for launched in (0, 50, 100):
        trace.kernel(launched, launched + 8, launched + 28)
    # Slow kernels of 100 µs follow one another with the usual gap of 1 µs, not with the 7 of a launch.
    assert scaled(trace, 1, 0.5, 5) == [128, 118, 8 + 300 + 2]


def test_streams_overlap_unless_one_waits_for_the_other(scaled):
    trace = Kineto()
    trace.kernel(0, 1, 101)
    trace.kernel(10, 11, 61, stream=8)
    assert scaled(trace, 1, 2) == [101, 201]
    trace.call("cudaStreamWaitEvent", 149, 150)
    trace.kernel(150, 151, 161, stream=8)  # the wait cost nothing in the trace
    assert scaled(trace, 1, 2) == [161, 201 + 1 + 20]


def test_a_named_wait_follows_the_event_that_it_names(scaled):
    trace = Kineto()
    trace.kernel(0, 1, 11)
    record = trace.call("cudaEventRecord", 2, 3)
    trace.kernel(4, 11, 21)
    wait = trace.call("cudaStreamWaitEvent", 30, 31)
    named = {"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": record}
    trace.span("cuda_sync", "Stream Wait Event", 30, 31, 8, stream=8, correlation=wait, **named)
    trace.kernel(32, 33, 53, stream=8)
    assert scaled(trace, 10) == [1 + 100 + 200]  # after the first kernel alone


def test_a_blocking_copy_holds_the_host(scaled):
    trace = Kineto()
    trace.kernel(0, 1, 101)
    trace.copy("Memcpy DtoH (Device -> Pageable)", (5, 113), (101, 111), 4)
    trace.kernel(150, 151, 161)
    assert scaled(trace, 1, 0.5) == [161, 161 - 50 - 5]


def test_the_backward_thread_follows_the_main_thread_and_hands_back(scaled):
    trace = Kineto()
    trace.kernel(0, 1, 101)
    trace.call("cudaStreamSynchronize", 2, 101)
    trace.thread = -5
    trace.kernel(110, 111, 311)
    trace.call("cudaStreamSynchronize", 112, 311)
    trace.thread = 1
    trace.kernel(320, 321, 331)
    assert scaled(trace, 1, 0.5) == [331, 331 - 155]


def test_a_launch_on_a_full_queue_waits_for_room(scaled):
    trace = Kineto()
    for number in range(300):
        trace.kernel(2 * number, 1 + 1000 * number, 1001 + 1000 * number)
    correlation = trace.call("cudaLaunchKernel", 600, 1001)
    trace.span("kernel", "add", 300_001, 301_001, 7, correlation=correlation)
    trace.call("cudaGetDevice", 1100, 1101)
    # Kernels that take no time leave the host's 600 + 100 µs.
    assert scaled(trace, 1, 0) == [301_001, 700]


def test_a_hole_after_a_graph_launch_is_kept_and_reported(scaled, tmp_path):
    trace = Kineto()
    correlation = trace.call("hipGraphLaunch", 0, 1)
    for start in (1, 11, 521):
        trace.span("kernel", "add", start, start + 10, 0, correlation=correlation)
    assert scaled(trace, 1, 0.5) == [531, 516]
    assert scaled(trace, 1, gap_scale=0) == [31]
    assert study_of(tmp_path / "trace.json").trace_summary()["coverage"]["unexplained_ns"] == 500_000


def test_a_collective_starts_when_its_last_rank_arrives(tmp_path):
    folder = two_ranks(tmp_path / "job")
    # 1 + 140x, then the longer of the all-reduce's 100 and the second kernel's 80x, then 10x + 2.
    assert [makespan_us(folder, recorded=True, kernel_scale=x) for x in (1, 0.5, 2)] == [253, 178, 463]


def test_ranks_keep_their_late_starts_but_not_their_clocks_errors(tmp_path):
    late = overlapped_step(1, origin_us=1_700_000_000_000_000)
    late.events = [event | {"ts": event["ts"] + 40} if event["ts"] % 1000 < 200 else event for event in late.events]
    for event in late.events:
        event["dur"] -= 40 * (event["dur"] > 100)
    overlapped_step(0).write(tmp_path / "late" / "a.json")
    late.write(tmp_path / "late" / "b.json")
    assert makespan_us(tmp_path / "late", recorded=True, kernel_scale=0.5) == 40 + 1 + 50 + 100 + 5 + 2

    overlapped_step(0).write(tmp_path / "skewed" / "a.json")
    overlapped_step(1, 140, baseTimeNanoseconds=3 * 10**9).write(tmp_path / "skewed" / "b.json")
    study = study_of(tmp_path / "skewed", recorded=True)
    assert study.makespan_ns == 253_000 and "clocks were up to 3 s apart" in study.notes()[0]


def test_a_capture_that_begins_with_an_extra_collective_is_lined_up(tmp_path):
    for rank in (0, 1):
        trace = Kineto(rank, 2)
        if rank:
            trace.collective(0, 1, 5, 4000)
        trace.collective(99, 100, 200, 50_000)
        trace.write(tmp_path / "job" / f"{rank}.json")
    study = study_of(tmp_path / "job")
    assert study.makespan_ns == pytest.approx(149_000 + 1000) and study.trace_summary()["coverage"]["unsized"] == 1


@pytest.mark.parametrize(
    ("span", "shapes", "kind", "nbytes", "time_us"),
    [
        ("nccl:all_reduce", ([[10, 25]], ["float"]), "all_reduce", 1000, 1),
        ("nccl:_all_gather_base", ([[250]], ["c10::BFloat16"]), "all_gather", 1000, 0.5),  # the input, times two ranks
        ("nccl:all_to_all", ([], []), "communication", 0, 30),
    ],
)
def test_an_older_trace_sizes_a_collective_by_the_span_around_its_launch(tmp_path, span, shapes, kind, nbytes, time_us):
    trace = Kineto(0, 2)
    trace.span("user_annotation", span, 0, 5, **dict(zip(("Input Dims", "Input type"), shapes, strict=True)))
    trace.kernel(1, 2, 32, name="ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclWorkElem)")
    last = study_of(trace.write(tmp_path / "trace.json")).transactions()[-1]
    assert (last["type"], last["nbytes"], last["total_ns"]) == (kind, nbytes, 1000 * time_us)
    assert last["source"] == ("simulated" if nbytes else "recorded, size unknown")


def test_a_send_meets_its_receive_and_an_uneven_all_to_all_keeps_its_sizes(tmp_path):
    for rank, (kind, peer) in enumerate((("send", {"Dst Rank": 1}), ("recv", {"Src Rank": 0}))):
        trace = Kineto(rank, 2)
        trace.collective(30 * rank, 30 * rank + 1, 100, 8000, kind, **peer)
        trace.collective(32, 100, 200, 40_000, "all_to_allv", **{"In split size": "[1, 3]"})
        trace.write(tmp_path / "job" / f"{rank}.json")
    assert makespan_us(tmp_path / "job") == 31 + 8 + 30  # rank 0 sends three quarters of its 40 kB to rank 1


@pytest.mark.parametrize("name", ["CopyDeviceToHost", "Memcpy"])
def test_a_synchronous_copy_holds_the_host_however_it_is_named(scaled, name):
    trace = Kineto()
    trace.kernel(0, 1, 101)
    trace.span("gpu_memcpy", name, 101, 111, 7, correlation=trace.call("hipMemcpyWithStream", 2, 112))
    trace.kernel(130, 131, 141)
    # 1 + 100x + 10 + 1 + 18 + 1 + 10x
    assert scaled(trace, 1, 0.5, 2) == [141, 86, 251]


def test_a_kernel_that_starts_in_the_tail_of_another_was_waiting_for_room(scaled):
    def with_second_kernel_from(start):
        trace = Kineto()
        trace.kernel(0, 1, 4001)
        trace.kernel(10, start, start + 1000, stream=8)
        return scaled(trace, 0.5, 2)

    assert with_second_kernel_from(3951) == [1 + 2000 + 500, 1 + 8000 + 2000]
    assert with_second_kernel_from(3000) == [3000 + 500, 1 + 8000]  # this wait stays unexplained


@pytest.mark.parametrize(("stream", "expected"), [(7, [411, 356, 521]), (8, [411, 406, 421])])
def test_a_brief_thread_holds_up_an_idle_one_only_if_they_share_a_stream(scaled, stream, expected):
    trace = Kineto()
    trace.kernel(0, 1, 3)
    trace.thread = 2
    trace.kernel(10, 11, 111, stream)
    trace.call("cudaStreamSynchronize", 12, 112)
    trace.thread = 1
    trace.kernel(400, 401, 411)
    assert scaled(trace, 1, 0.5, 2) == expected  # 11 + 100x + 290 + 10x, or 401 + 10x
