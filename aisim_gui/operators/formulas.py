"""Costs from a system's figures alone: the speed of light, and rules of thumb for where nothing was measured."""

from aisim_gui.operators.cost import Cost, SolParts, total
from aisim_gui.spec.compute import ComputeType
from aisim_gui.spec.operators import (
    P2P,
    ContextAttention,
    ContextMla,
    Gemm,
    GenerationAttention,
    GenerationMla,
    GroupOperator,
    MlaBlock,
    MlaBmm,
    Moe,
    MoeExchange,
    Operator,
)
from aisim_gui.spec.quant import FMHA_QUANTS, GEMM_QUANTS, MOE_QUANTS
from aisim_gui.spec.system import GpuSection, System

MS_PER_S = 1e3
ONE_TIER_RULE = "sol mode prices a collective across nodes as if every byte crossed the slowest tier"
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
    return Cost.speed_of_light(math_s * MS_PER_S, _moving_ms(system, operator))


def rule_of_thumb(gpu: GpuSection, operator: Operator, sol: SolParts) -> Cost:
    level, start_up_ms = compute_level(operator), gpu.mem_empirical_constant_latency * MS_PER_S
    busy_ms = max(sol.math_ms / level, sol.mem_ms / gpu.mem_bw_empirical_scaling_factor)
    note = f"{gpu.mem_bw_empirical_scaling_factor:.0%} of mem_bw, plus a fixed latency"
    note = f"{level:.0%} of peak FLOPS or {note}" if sol.math_ms else note
    return Cost(busy_ms + start_up_ms, source="empirical", notes=(note,), start_up_ms=start_up_ms)


def at_stated_rate(system: System, sol: SolParts) -> Cost:
    """For a transfer, or an exchange that was not measured."""
    start_up_ms, note = system.node.p2p_latency * MS_PER_S, "bytes over the link's bandwidth, plus p2p_latency"
    return Cost(sol.mem_ms + start_up_ms, source="empirical", notes=(note,), start_up_ms=start_up_ms)


def exchange_blocks(system: System) -> tuple[int, ...]:
    """The GPUs in a GPU, a node and, if there are any, a rack."""
    return 1, system.node.num_gpus_per_node, *filter(None, [system.node.num_gpus_per_rack])


def exchange_tiers_ms(system: System, exchange: MoeExchange) -> list[float]:
    """The time on each tier at its stated rate, the innermost first. Each carries what leaves the block below it."""
    return [
        exchange.bytes_leaving(gpus) / system.bandwidth_bytes_per_s(gpus + 1) * MS_PER_S
        for gpus in exchange_blocks(system)
    ]


def is_across_tiers(system: System, operator: GroupOperator) -> bool:
    """Whether some of the group are joined at another rate than the GPUs of one node."""
    return system.bandwidth_bytes_per_s(operator.gpus) != system.node.intra_node_bw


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


def _moving_ms(system: System, operator: Operator) -> float:
    if isinstance(operator, MoeExchange):  # the tiers all work at once
        return max(exchange_tiers_ms(system, operator))
    return operator.moved_bytes() / _bytes_per_s(system, operator) * MS_PER_S


def _bytes_per_s(system: System, operator: Operator) -> float:
    if isinstance(operator, GroupOperator):
        return system.bandwidth_bytes_per_s(operator.gpus)
    return system.tier_bytes_per_s(operator.link) if isinstance(operator, P2P) else system.gpu.mem_bw
