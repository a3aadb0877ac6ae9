"""The operators that users can price, and the FLOPs and bytes that each operator needs on one device."""

from aisim_gui.spec.operators.base import ACTIVATION_BYTES, ComputeWork
from aisim_gui.spec.operators.communication import P2P, Collective, CustomAllReduce, GroupOperator, Nccl, Tier
from aisim_gui.spec.operators.dense import ContextAttention, Elementwise, Embedding, Gemm, GenerationAttention
from aisim_gui.spec.operators.entries import (
    MAX_OPERATORS,
    OPERATORS,
    AttentionBlock,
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
from aisim_gui.spec.operators.recurrent import ContextConv, ContextScan, GenerationConv, GenerationScan
from aisim_gui.spec.operators.sparse import ContextDsaBlock, DsaBlock, DsaIndexer, GenerationDsaBlock, SparseMla

__all__ = [
    "ACTIVATION_BYTES",
    "MAX_OPERATORS",
    "OPERATORS",
    "P2P",
    "AttentionBlock",
    "Collective",
    "ComputeWork",
    "ContextAttention",
    "ContextConv",
    "ContextDsaBlock",
    "ContextMla",
    "ContextMlaBlock",
    "ContextScan",
    "CustomAllReduce",
    "DsaBlock",
    "DsaIndexer",
    "Elementwise",
    "Embedding",
    "Gemm",
    "GenerationAttention",
    "GenerationConv",
    "GenerationDsaBlock",
    "GenerationMla",
    "GenerationMlaBlock",
    "GenerationScan",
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
    "SparseMla",
    "Tier",
    "read_operator",
    "read_operator_list",
]
