"""A GPU that fails, and a file system that has no locks."""

import errno
import os
from unittest.mock import Mock

import pytest
from filelock import Timeout

from aisim_gui.cli import main
from aisim_gui.kernels import gpu_device as devices
from aisim_gui.kernels.dispatch import Dispatcher, measure_dispatch
from aisim_gui.kernels.ledger import read_ledger
from aisim_gui.spec.files.locking import acquire_lock
from aisim_gui.workers.runner import InlineRunner

wgpu = pytest.importorskip("wgpu")

ERRORS = [
    wgpu.GPUValidationError("Validation Error\n\nCaused by:\n  it broke"),
    wgpu.GPUOutOfMemoryError("it broke"),
    wgpu.GPUPipelineError("it broke", "internal"),
    RuntimeError("it broke"),
]


@pytest.mark.parametrize("error", ERRORS, ids=lambda error: type(error).__name__)
def test_a_failing_gpu_gives_one_line_or_the_cpu(error, monkeypatch, capsys):
    device = devices.gpu_device()
    monkeypatch.setattr(device, "is_hardware", True)
    monkeypatch.setattr(device, "_submit", Mock(side_effect=error))
    assert main(["dispatch", "--backend", "wgpu"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "it broke" in line and line.endswith("--backend cpu")
    # In the window, the GPU's full memory must not pass for the worker's.
    assert "it broke" in str(InlineRunner().submit(measure_dispatch, "wgpu").exception())
    reduced = Dispatcher().reduce("sum", [1, 2])
    assert (reduced.value, reduced.used_real_gpu) == (3, False)
    report = measure_dispatch(calls=1)
    assert [each.label for each in report.overheads[1:3]] == ["cpu sum", "cpu mean"]


def test_a_device_that_cannot_be_opened_leaves_the_cpu(monkeypatch, capsys):
    monkeypatch.setattr(devices, "_device_or_reason", devices._device_or_reason.__wrapped__)
    monkeypatch.setattr("wgpu.backends.wgpu_native.extras.set_instance_extras", Mock())
    adapter = Mock(info={"adapter_type": "DiscreteGPU", "device": "X", "backend_type": "Vulkan"})
    adapter.request_device_sync.side_effect = wgpu.GPUInternalError("no queue")
    monkeypatch.setattr(wgpu.gpu, "request_adapter_sync", Mock(return_value=adapter))
    assert Dispatcher().backend == "cpu"
    assert main(["dispatch", "--backend", "wgpu"]) == 2
    assert "no queue" in capsys.readouterr().err


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_the_ledger_is_written_and_locked_on_a_file_system_without_locks(code, tmp_path, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", Mock(side_effect=OSError(code, os.strerror(code))))
    ledger = tmp_path / "ledger.jsonl"
    assert main(["verify", "--op", "softmax", "--backend", "cpu", "--ledger", str(ledger)]) == 0
    assert len(read_ledger(ledger).records) == 2
    held = acquire_lock(tmp_path / "one.lock", 0)
    with pytest.raises(Timeout):
        acquire_lock(tmp_path / "one.lock", 0)
    held.release()
