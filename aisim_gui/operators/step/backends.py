"""How each inference backend bounds a step and divides a GPU's memory, by default."""

import math

from aisim_gui.spec.system import System

_GIB = 2**30
_STEP_TOKENS = 8192
_FIRST_SM_AFTER_A100 = 89
_VLLM_A100_STEP_TOKENS = 2048
_SGLANG_LARGE_BYTES, _SGLANG_LARGE_STEP_TOKENS = 160 * _GIB, 16384
_SGLANG_LEAST_RESERVE_BYTES, _SGLANG_LEAST_RESERVE_FROM_BYTES = 10 * _GIB, 60 * _GIB
_FRACTIONS = {"trtllm": 0.90, "vllm": 0.92}


def default_step_tokens(backend: str, system: System | None) -> int:
    """Return the most tokens that the backend puts into one step."""
    if backend == "vllm" and system and (system.gpu.sm_version or math.inf) < _FIRST_SM_AFTER_A100:
        return _VLLM_A100_STEP_TOKENS
    if backend == "sglang" and system and (system.gpu.mem_capacity or 0) >= _SGLANG_LARGE_BYTES:
        return _SGLANG_LARGE_STEP_TOKENS
    return _STEP_TOKENS


def reserve_bytes(
    backend: str, fraction: float | None, capacity_bytes: float, weights_bytes: float, working_bytes: float
) -> float:
    """Return the memory that the backend gives neither to weights, nor to its working memory, nor to the KV cache.

    `fraction` replaces the backend's own memory fraction. An unknown backend follows TensorRT-LLM's rule.
    """
    if backend == "vllm":  # the fraction holds everything
        return (1 - (fraction or _FRACTIONS["vllm"])) * capacity_bytes
    if backend == "sglang":  # the fraction holds the weights and the cache
        least = _SGLANG_LEAST_RESERVE_BYTES * min(1, capacity_bytes / _SGLANG_LEAST_RESERVE_FROM_BYTES)
        return max(0.0, ((1 - fraction) * capacity_bytes if fraction else least) - working_bytes)
    return (1 - (fraction or _FRACTIONS["trtllm"])) * max(0.0, capacity_bytes - weights_bytes - working_bytes)
