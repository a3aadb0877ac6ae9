"""Costs from a system's figures alone: the speed of light, and rules of thumb for where nothing was measured."""

from aisim_gui.operators.cost import Cost, SolParts
from aisim_gui.spec.compute import ComputeType
from aisim_gui.spec.operators import P2P, ContextAttention, CustomAllReduce, Gemm, GenerationAttention, Nccl, Operator
from aisim_gui.spec.quant import FMHA_QUANTS, GEMM_QUANTS
from aisim_gui.spec.system import System

MS_PER_S = 1e3
_FIRST_SM_WITH_FP8 = 89

# Typical shares of the peak rate. Those for GEMM are aiconfigurator's; those for attention are
# rounded from long prompts in the bundled tables.
_GEMM_LEVELS: dict[ComputeType | None, float] = {"bfloat16": 0.70, "int8": 0.45, "fp8": 0.45, "fp4": 0.30}
_WEIGHT_ONLY_LEVEL = 0.55
_ATTENTION_LEVELS: dict[ComputeType | None, float] = {"bfloat16": 0.40, "fp8": 0.30}


def speed_of_light(system: System, operator: Operator) -> Cost:
    """Raises InputError where the system has no usable FLOPS for the operator's compute type."""
    math_s = sum(
        flops / system.peak_flops("fp8" if _computes_on_fp8_cache(system, operator) else compute_type)
        for compute_type, flops in operator.compute_work()
    )
    mem_s = operator.moved_bytes() / _bytes_per_s(system, operator)
    return Cost.speed_of_light(math_s * MS_PER_S, mem_s * MS_PER_S)


def rule_of_thumb(system: System, operator: Operator, sol: SolParts) -> Cost:
    if isinstance(operator, P2P | CustomAllReduce | Nccl):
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
    if isinstance(operator, Gemm):
        quant = GEMM_QUANTS[operator.quant]
        unpacks_weights = quant.compute_type == "bfloat16" and operator.quant != "bfloat16"
        return _WEIGHT_ONLY_LEVEL if unpacks_weights else _GEMM_LEVELS[quant.compute_type]
    if isinstance(operator, ContextAttention):
        return _ATTENTION_LEVELS[FMHA_QUANTS[operator.fmha_quant].compute_type]
    return _ATTENTION_LEVELS["bfloat16"] if isinstance(operator, GenerationAttention) else 1.0


def _computes_on_fp8_cache(system: System, operator: Operator) -> bool:
    has_fp8 = (system.gpu.sm_version or 0) >= _FIRST_SM_WITH_FP8
    return has_fp8 and isinstance(operator, GenerationAttention) and operator.kv_quant == "fp8"


def _bytes_per_s(system: System, operator: Operator) -> float:
    if isinstance(operator, CustomAllReduce | Nccl):
        return system.bandwidth_bytes_per_s(operator.gpus)
    # Pipeline stages are taken to be on different nodes.
    return system.node.inter_node_bw if isinstance(operator, P2P) else system.gpu.mem_bw
