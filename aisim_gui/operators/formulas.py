"""Costs from a system's parameters alone: the speed of light (SOL), and rules of thumb for unmeasured operators."""

from aisim_gui.operators.cost import Cost, SolParts
from aisim_gui.spec.compute import ComputeType
from aisim_gui.spec.operators import (
    P2P,
    AttentionBlock,
    ContextAttention,
    ContextMla,
    DsaIndexer,
    Gemm,
    GenerationAttention,
    GenerationMla,
    GroupOperator,
    MlaBmm,
    Moe,
    MoeExchange,
    Operator,
)
from aisim_gui.spec.quant import FMHA_QUANTS, GEMM_QUANTS, MOE_QUANTS
from aisim_gui.spec.system import System
from aisim_gui.spec.system_sections import GpuSection

MS_PER_S = 1e3
SLOWEST_TIER_WARNING = "sol mode assumes that a collective across nodes sends every byte over the slowest tier of links"
_FIRST_SM_WITH_FP8 = 89

# Typical efficiency, as a share of the peak rate. The GEMM and MoE values are aiconfigurator's. The attention values
# are rounded from the bundled measurements of long prompts.
_GEMM_EFFICIENCY: dict[ComputeType | None, float] = {"bfloat16": 0.70, "int8": 0.45, "fp8": 0.45, "fp4": 0.30}
_WEIGHT_ONLY_EFFICIENCY = 0.55
_MOE_EFFICIENCY: dict[ComputeType | None, float] = {"bfloat16": 0.53, "int8": 0.40, "fp8": 0.40, "fp4": 0.23}
_ATTENTION_EFFICIENCY: dict[ComputeType | None, float] = {"bfloat16": 0.40, "fp8": 0.30}


def speed_of_light(system: System, operator: Operator) -> Cost:
    """Return the operator's cost at peak rates. Raises InputError if the system has no FLOPS for its compute type."""
    if isinstance(operator, AttentionBlock):
        return _speed_of_light_in_turn(system, operator)
    return Cost.speed_of_light(_math_ms(system, operator), _transfer_ms(system, operator))


def _speed_of_light_in_turn(system: System, block: AttentionBlock) -> Cost:
    times_ms = [(_math_ms(system, part), _transfer_ms(system, part)) for part in block.parts().values()]
    math_ms, mem_ms = map(sum, zip(*times_ms, strict=True))
    return Cost(sum(map(max, times_ms)), sol=SolParts(math_ms, mem_ms))


def _math_ms(system: System, operator: Operator) -> float:
    return MS_PER_S * sum(
        flops / system.peak_flops("fp8" if _computes_on_fp8_cache(system, operator) else compute_type)
        for compute_type, flops in operator.compute_work()
    )


def rule_of_thumb(gpu: GpuSection, operator: Operator, sol: SolParts) -> Cost:
    """Estimate a kernel from a typical efficiency and a fixed start-up time."""
    efficiency, start_up_ms = typical_efficiency(operator), gpu.mem_empirical_constant_latency * MS_PER_S
    busy_ms = max(sol.math_ms / efficiency, sol.mem_ms / gpu.mem_bw_empirical_scaling_factor)
    note = f"{gpu.mem_bw_empirical_scaling_factor:.0%} of mem_bw, plus a fixed start-up time"
    note = f"the slower of {efficiency:.0%} of peak FLOPS and {note}" if sol.math_ms else note
    return Cost(busy_ms + start_up_ms, source="empirical", notes=(note,), start_up_ms=start_up_ms)


def at_stated_rate(system: System, operator: Operator, sol: SolParts) -> Cost:
    """Price a transfer, or an unmeasured MoE exchange, at the bandwidth that the system file states."""
    share = system.node.intra_node_copy_efficiency if isinstance(operator, P2P) and operator.link == "intra_node" else 1
    usable = f"{share:.0%} of " * (share != 1)
    start_up_ms, note = system.node.p2p_latency * MS_PER_S, f"bytes ÷ {usable}link bandwidth, plus p2p_latency"
    return Cost(sol.mem_ms / share + start_up_ms, source="empirical", notes=(note,), start_up_ms=start_up_ms)


def exchange_blocks(system: System) -> tuple[int, ...]:
    """Return the GPU count at each level of the system: 1, a node and, if the system has racks, a rack.

    A node is no level if its own links reach the whole rack at their full rate.
    """
    node = system.node
    if node.num_gpus_per_rack and node.inter_node_bw >= node.intra_node_bw:
        return 1, node.num_gpus_per_rack
    return 1, node.num_gpus_per_node, *filter(None, [node.num_gpus_per_rack])


def exchange_tiers_ms(system: System, exchange: MoeExchange) -> list[float]:
    """Return an exchange's time on each tier of links at its stated bandwidth, innermost tier first.

    The tiers carry the bytes that leave a GPU, a node and a rack respectively. The outermost takes longer if its
    leaves' uplinks are narrower than the part of those bytes that crosses them.
    """
    node, blocks = system.node, exchange_blocks(system)
    times_ms = [exchange.bytes_leaving(gpus) / system.bandwidth_bytes_per_s(gpus + 1) * MS_PER_S for gpus in blocks]
    on_leaf = max(node.servers_per_leaf * node.num_gpus_per_node, blocks[-1])
    if node.fabric_kind != "non_blocking" and exchange.moe_ep > on_leaf:
        crossing = (exchange.moe_ep - on_leaf) / (exchange.moe_ep - blocks[-1])
        times_ms[-1] *= max(crossing * (node.oversubscription or 1), 1)
    return times_ms


def is_across_tiers(system: System, operator: GroupOperator) -> bool:
    """Check whether the group needs links whose bandwidth differs from the bandwidth inside a node."""
    return system.bandwidth_bytes_per_s(operator.gpus) != system.node.intra_node_bw


def typical_efficiency(operator: Operator) -> float:
    """Return the share of the peak rate that this kind of kernel typically reaches."""
    if isinstance(operator, Gemm | MlaBmm):
        quant = GEMM_QUANTS[operator.quant]
        unpacks_weights = quant.compute_type == "bfloat16" and operator.quant != "bfloat16"
        return _WEIGHT_ONLY_EFFICIENCY if unpacks_weights else _GEMM_EFFICIENCY[quant.compute_type]
    if isinstance(operator, Moe):
        return _MOE_EFFICIENCY[MOE_QUANTS[operator.quant].compute_type]
    if isinstance(operator, ContextAttention | ContextMla):
        return _ATTENTION_EFFICIENCY[FMHA_QUANTS[operator.fmha_quant].compute_type]
    return _ATTENTION_EFFICIENCY["bfloat16"] if operator.compute_work() else 1.0


def _computes_on_fp8_cache(system: System, operator: Operator) -> bool:
    has_fp8 = (system.gpu.sm_version or 0) >= _FIRST_SM_WITH_FP8
    if isinstance(operator, DsaIndexer):
        return has_fp8 and bool(system.gpu.fp8_tc_flops)
    return has_fp8 and isinstance(operator, GenerationAttention | GenerationMla) and operator.kv_quant == "fp8"


def _transfer_ms(system: System, operator: Operator) -> float:
    if isinstance(operator, MoeExchange):  # the tiers work in parallel
        return max(exchange_tiers_ms(system, operator))
    return operator.moved_bytes() / _bytes_per_s(system, operator) * MS_PER_S


def _bytes_per_s(system: System, operator: Operator) -> float:
    if isinstance(operator, GroupOperator):
        return system.bandwidth_bytes_per_s(operator.gpus)
    return system.tier_bytes_per_s(operator.link) if isinstance(operator, P2P) else system.gpu.mem_bw
