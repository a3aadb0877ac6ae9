"""The operators that users can price, and the FLOPs and bytes that each operator needs on one device."""

from aisim_gui.spec.operators.base import ACTIVATION_BYTES, ComputeWork
from aisim_gui.spec.operators.communication import P2P, Collective, CustomAllReduce, GroupOperator, Nccl, Tier
from aisim_gui.spec.operators.dense import ContextAttention, Elementwise, Embedding, Gemm, GenerationAttention
from aisim_gui.spec.operators.entries import (
    MAX_OPERATORS,
    OPERATORS,
    Operator,
    OperatorEntry,
    read_operator,
    read_operator_list,
)
from aisim_gui.spec.operators.experts import Moe, MoeCombine, MoeDispatch, MoeExchange
from aisim_gui.spec.operators.latent import (
    ContextMla,
    ContextMlaBlock,
    GenerationMla,
    GenerationMlaBlock,
    MlaBlock,
    MlaBmm,
)

__all__ = [
    "ACTIVATION_BYTES",
    "MAX_OPERATORS",
    "OPERATORS",
    "P2P",
    "Collective",
    "ComputeWork",
    "ContextAttention",
    "ContextMla",
    "ContextMlaBlock",
    "CustomAllReduce",
    "Elementwise",
    "Embedding",
    "Gemm",
    "GenerationAttention",
    "GenerationMla",
    "GenerationMlaBlock",
    "GroupOperator",
    "MlaBlock",
    "MlaBmm",
    "Moe",
    "MoeCombine",
    "MoeDispatch",
    "MoeExchange",
    "Nccl",
    "Operator",
    "OperatorEntry",
    "Tier",
    "read_operator",
    "read_operator_list",
]
