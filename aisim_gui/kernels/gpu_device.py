"""Opening a wgpu device, and running one WGSL compute pass on it."""

import textwrap
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from aisim_gui.kernels.references import Array
from aisim_gui.spec.core.errors import InputError, Problem

SHADERS = Path(__file__).with_name("shaders")
_HARDWARE_ADAPTER_TYPES = ("DiscreteGPU", "IntegratedGPU")
_MAX_WORKGROUPS = 65_535
_MAX_SUMMARY_CHARS = 240


class GpuFailedError(InputError):
    """A failure of wgpu, its driver or the GPU, such as running out of memory or losing the device."""


class Device:
    """A wgpu device.

    `encoded_ns` totals the time spent encoding and submitting, but not uploading, compiling or waiting.
    """

    def __init__(self, adapter: Any) -> None:
        info = adapter.info
        self.is_hardware: bool = info["adapter_type"] in _HARDWARE_ADAPTER_TYPES
        self.label = f"{info['device']}, {info['backend_type']}" + ("" if self.is_hardware else ", software")
        self.encoded_ns = 0
        self._device = adapter.request_device_sync()
        self._pipelines: dict[str, Any] = {}

    def run(
        self, shader: str, sizes: Sequence[int], inputs: Sequence[Array], results: int, groups: Sequence[int]
    ) -> Array:
        """Run a shader, and return its `results` floats. Raises InputError.

        The shader binds `sizes` at 0, its results at 1, and its inputs from 2 on.
        """
        limit = self._device.limits["max-storage-buffer-binding-size"]
        if max(4 * results, *(each.nbytes for each in inputs)) > limit or max(groups) > _MAX_WORKGROUPS:
            raise InputError(Problem("", 0, shader, f"this shape is too large for {self.label}; try a smaller shape"))
        try:
            with ExitStack() as cleanup:
                return self._run(shader, sizes, inputs, results, groups, cleanup)
        except Exception as error:  # wgpu's errors share no base: GPUError, GPUPipelineError, RuntimeError, ValueError
            cause = f"{shader} failed on {self.label} ({_summary(error)}); try a smaller shape, or --backend cpu"
            raise GpuFailedError(Problem("", 0, "wgpu", cause)) from None

    def _run(
        self,
        shader: str,
        sizes: Sequence[int],
        inputs: Sequence[Array],
        results: int,
        groups: Sequence[int],
        cleanup: ExitStack,
    ) -> Array:
        device = self._device
        if shader not in self._pipelines:
            module = device.create_shader_module(code=(SHADERS / shader).read_text(encoding="utf-8"))
            self._pipelines[shader] = device.create_compute_pipeline(
                layout="auto", compute={"module": module, "entry_point": "main"}
            )

        def destroyed_later(buffer: Any) -> Any:
            cleanup.callback(buffer.destroy)
            return buffer

        upload = device.create_buffer_with_data
        buffers = [
            destroyed_later(upload(data=np.array([*sizes, 0, 0, 0][:4], dtype=np.uint32), usage="UNIFORM")),
            destroyed_later(device.create_buffer(size=4 * results, usage="STORAGE|COPY_SRC")),
            *(destroyed_later(upload(data=np.ascontiguousarray(each, np.float32), usage="STORAGE")) for each in inputs),
        ]
        self._submit(self._pipelines[shader], buffers, groups)
        return np.frombuffer(device.queue.read_buffer(buffers[1]), dtype=np.float32)

    def _submit(self, pipeline: Any, buffers: list[Any], groups: Sequence[int]) -> None:
        device, began_ns = self._device, time.perf_counter_ns()
        entries = [{"binding": at, "resource": {"buffer": buffer}} for at, buffer in enumerate(buffers)]
        bindings = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, bindings)
        compute.dispatch_workgroups(*groups)
        compute.end()
        device.queue.submit([encoder.finish()])
        self.encoded_ns += time.perf_counter_ns() - began_ns


def gpu_device() -> Device:
    """Return the shared device. If there is none, raise an InputError that says what to install."""
    if isinstance(found := _device_or_reason(), str):
        raise InputError(Problem("", 0, "wgpu", found))
    return found


def has_gpu_device() -> bool:
    return isinstance(_device_or_reason(), Device)


@cache
def _device_or_reason() -> Device | str:
    try:
        import wgpu
        from wgpu.backends.wgpu_native.extras import set_instance_extras
    except ImportError:
        return "is not installed; install aisim with its extra, [gpu]"
    except Exception as error:  # its native library is missing, or is not for this system
        return f"cannot be loaded ({_summary(error)}); install wgpu again"
    try:
        set_instance_extras(backends=["Vulkan", "Metal", "DX12"])  # OpenGL would want the window's display
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    except Exception:
        return "found no adapter; install your GPU's Vulkan driver, or mesa-vulkan-drivers for one in software"
    try:
        return Device(adapter)
    except Exception as error:
        return f"cannot open its device ({_summary(error)}); update your GPU's driver, or use --backend cpu"


def _summary(error: Exception) -> str:
    """Shorten an error to one line, since wgpu's messages span many."""
    return textwrap.shorten(f"{type(error).__name__}: {error}", _MAX_SUMMARY_CHARS, placeholder="…")
