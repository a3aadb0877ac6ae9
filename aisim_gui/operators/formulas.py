"""Costs from a system's figures alone: the speed of light, and rules of thumb for where nothing was measured."""

from aisim_gui.operators.cost import Cost, SolParts, total
from aisim_gui.spec.compute import ComputeType
from aisim_gui.spec.operators import (
    P2P,
    ContextAttention,
    ContextMla,
    CustomAllReduce,
    Gemm,
    GenerationAttention,
    GenerationMla,
    MlaBlock,
    MlaBmm,
    Moe,
    MoeExchange,
    Nccl,
    Operator,
)
from aisim_gui.spec.quant import FMHA_QUANTS, GEMM_QUANTS, MOE_QUANTS
from aisim_gui.spec.system import System

MS_PER_S = 1e3
_FIRST_SM_WITH_FP8 = 89

# Typical shares of the peak rate. Those for GEMM and MoE are aiconfigurator's; those for attention are
# rounded from long prompts in the bundled tables.
_GEMM_LEVELS: dict[ComputeType | None, float] = {"bfloat16": 0.70, "int8": 0.45, "fp8": 0.45, "fp4": 0.30}
_WEIGHT_ONLY_LEVEL = 0.55
_MOE_LEVELS: dict[ComputeType | None, float] = {"bfloat16": 0.53, "int8": 0.40, "fp8": 0.40, "fp4": 0.23}
_ATTENTION_LEVELS: dict[ComputeType | None, float] = {"bfloat16": 0.40, "fp8": 0.30}


def speed_of_light(system: System, operator: Operator) -> Cost:
    """Raises InputError where the system has no usable FLOPS for the operator's compute type."""
    if isinstance(operator, MlaBlock):
        return total(speed_of_light(system, part) for part in operator.parts().values())
    math_s = sum(
        flops / system.peak_flops("fp8" if _computes_on_fp8_cache(system, operator) else compute_type)
        for compute_type, flops in operator.compute_work()
    )
    return Cost.speed_of_light(math_s * MS_PER_S, _moving_s(system, operator) * MS_PER_S)


def rule_of_thumb(system: System, operator: Operator, sol: SolParts) -> Cost:
    if operator.communicates:
        latency_ms = sol.mem_ms + system.node.p2p_latency * MS_PER_S
        note = "bytes over the link's bandwidth, plus p2p_latency"
    else:
        level, gpu = compute_level(operator), system.gpu
        busy_ms = max(sol.math_ms / level, sol.mem_ms / gpu.mem_bw_empirical_scaling_factor)
        latency_ms = busy_ms + gpu.mem_empirical_constant_latency * MS_PER_S
        note = f"{gpu.mem_bw_empirical_scaling_factor:.0%} of mem_bw, plus a fixed latency"
        note = f"{level:.0%} of peak FLOPS or {note}" if sol.math_ms else note
    return Cost(latency_ms, source="empirical", sol=sol, notes=(note,))


def compute_level(operator: Operator) -> float:
    """The share of the peak rate that such a kernel typically reaches."""
    if isinstance(operator, Gemm | MlaBmm):
        quant = GEMM_QUANTS[operator.quant]
        unpacks_weights = quant.compute_type == "bfloat16" and operator.quant != "bfloat16"
        return _WEIGHT_ONLY_LEVEL if unpacks_weights else _GEMM_LEVELS[quant.compute_type]
    if isinstance(operator, Moe):
        return _MOE_LEVELS[MOE_QUANTS[operator.quant].compute_type]
    if isinstance(operator, ContextAttention | ContextMla):
        return _ATTENTION_LEVELS[FMHA_QUANTS[operator.fmha_quant].compute_type]
    return _ATTENTION_LEVELS["bfloat16"] if isinstance(operator, GenerationAttention | GenerationMla) else 1.0


def _computes_on_fp8_cache(system: System, operator: Operator) -> bool:
    has_fp8 = (system.gpu.sm_version or 0) >= _FIRST_SM_WITH_FP8
    return has_fp8 and isinstance(operator, GenerationAttention | GenerationMla) and operator.kv_quant == "fp8"


def _moving_s(system: System, operator: Operator) -> float:
    if not isinstance(operator, MoeExchange):
        return operator.moved_bytes() / _bytes_per_s(system, operator)
    # Each tier carries what leaves the block below it, and they all work at once.
    blocks = (1, system.node.num_gpus_per_node, system.node.num_gpus_per_rack or 1)
    return max(operator.bytes_leaving(gpus) / system.bandwidth_bytes_per_s(gpus + 1) for gpus in blocks)


def _bytes_per_s(system: System, operator: Operator) -> float:
    if isinstance(operator, CustomAllReduce | Nccl):
        return system.bandwidth_bytes_per_s(operator.gpus)
    return system.tier_bytes_per_s(operator.link) if isinstance(operator, P2P) else system.gpu.mem_bw
