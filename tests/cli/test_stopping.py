"""Ctrl+C and a full memory each end in one line."""

import errno
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest

from aisim_gui.cli import main
from aisim_gui.workers.runner import ProcessRunner, WorkerLostError

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs process groups and memory limits")

# A worker runs this script too as it loads, so it can say when Ctrl+C would hurt the most.
SWEEP = """
import sys, time
if __name__ != "__main__":
    print("loading", flush=True)
    time.sleep(0.5)
else:
    import signal
    from aisim_gui.cli import main
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.exit(main())
"""


@on_linux
def test_ctrl_c_while_workers_load(tmp_path):
    (script := tmp_path / "script.py").write_text(SWEEP)
    command = [sys.executable, script, "sweep", "five_node", "five_node_tour", "--vary", "hbm:slots=1,2", "--jobs", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}, start_new_session=True, **pipes) as app:
        app.stdout.readline()
        # The parent is held, or it might kill the worker before that could print.
        app.send_signal(signal.SIGSTOP)
        os.killpg(app.pid, signal.SIGINT)
        time.sleep(0.2)
        app.send_signal(signal.SIGCONT)
        assert (app.communicate(timeout=60)[1], app.returncode) == ("aisim: interrupted\n", 130)
    assert list(tmp_path.iterdir()) == [script]


def test_ctrl_c_that_a_library_turns_into_its_own_error(monkeypatch, capsys, request):
    def load(first_word):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError("its C extension failed") from None

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    monkeypatch.setattr("aisim_gui.cli.entry.make_parser", load)
    assert (main(["list"]), capsys.readouterr().err) == (130, "aisim: interrupted\n")


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
        ImportError("libarrow.so: failed to map segment from shared object"),
        RuntimeError("can't start new thread"),
    ],
)
def test_a_command_that_runs_out_of_memory(error, monkeypatch, capsys):
    monkeypatch.setattr("aisim_gui.experiments.simulation.prepare", Mock(side_effect=error))
    assert main(["step", "h100_sxm", "Qwen3-0.6B", "--batch", "1", "--isl", "8", "--mode", "sol"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("aisim: ran out of memory")


def test_a_fault_of_ours_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr("aisim_gui.cli.entry.make_parser", Mock(side_effect=RuntimeError("a fault")))
    with pytest.raises(RuntimeError):
        main(["list"])


def filling_the_memory():
    import resource

    limit_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 2**25
    resource.setrlimit(resource.RLIMIT_AS, (limit_bytes, limit_bytes))
    chain = None
    while True:
        chain = [chain, bytes(200)]


@on_linux
def test_a_worker_that_runs_out_of_memory_is_replaced_without_a_word(capfd):
    with closing(ProcessRunner()) as runner:
        assert isinstance(runner.submit(filling_the_memory).exception(60), WorkerLostError)
        assert runner.submit(abs, -3).result(60) == 3
    assert capfd.readouterr().err == ""
