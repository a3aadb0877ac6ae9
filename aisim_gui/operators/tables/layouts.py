"""The table layouts: which file holds an operator's measurements, and which columns give which of its fields.

To price a new operator from a table, add its layout to `LAYOUTS`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aisim_gui.operators.tables.columns import TableColumns
from aisim_gui.spec.core.columns import Flags, Floats, Ints

TextReader = Callable[[TableColumns], tuple[list[str], Ints]]
IntReader = Callable[[TableColumns], Ints]

# The kv_heads of a slice in which every query head has its own KV head. Such rows form one series along `heads`.
ONE_PER_HEAD = 0
_US_PER_MS = 1000
_PREFERRED_SMS = 20
_MAX_TOKENS_FOR_MIN_LATENCY = 128
# The (hidden, inter) of Nemotron's experts.
_UNGATED_SHAPES = ((2688, 1856), (1024, 2688), (4096, 2688), (2048, 5120), (8192, 5120))
# A table of sparse attention gives only its model's architecture. These are the sizes in DeepSeek-V3.2 and in GLM-5.
_DSA_SIZES = {
    "hidden": (7168, 6144),
    "q_rank": (1536, 2048),
    "key_dim": (128, 192),
    "value_dim": (128, 256),
    "index_heads": (64, 32),
    "index_dim": (128, 128),
    "topk": (2048, 2048),
}


def _every_row(columns: TableColumns) -> Ints:
    return np.arange(columns.rows)


@dataclass(frozen=True, slots=True, eq=False)
class Layout:
    """How to read one operator from the file `family`/BACKEND/VERSION/`table`_perf.

    `words`, `sizes` and `axes` map the operator's fields to functions that read them. `words` (text) and `sizes`
    (integers) select a slice, and must match exactly. `axes` are interpolated, and are listed from the outermost to the
    innermost. `rows` returns the usable rows, preferred rows first. A user's file is recognised as this table if it has
    all the `key_columns`.
    """

    family: str
    table: str
    key_columns: tuple[str, ...]
    words: dict[str, TextReader]
    sizes: dict[str, IntReader]
    axes: dict[str, IntReader]
    rows: IntReader = _every_row
    latency_ms: Callable[[TableColumns], Floats] = lambda columns: columns.times("latency")

    @property
    def slice_fields(self) -> tuple[str, ...]:
        return (*self.words, *self.sizes)


def _word(name: str, without: str = "") -> TextReader:
    def read(columns: TableColumns) -> tuple[list[str], Ints]:
        texts, codes = columns.words(name)
        return [text.removeprefix(without) for text in texts], codes

    return read


def _always(text: str) -> TextReader:
    return lambda columns: ([text], np.zeros(columns.rows, dtype=np.int64))


def _whole(name: str, default: int | None = None) -> IntReader:
    return lambda columns: columns.whole(name, default=default)


def _contains(columns: TableColumns, name: str, part: str) -> Flags:
    """Flag the rows whose text in column `name` contains `part`, in any case. Without the column, none is flagged."""
    texts, codes = columns.words(name) if name in columns else _always("")(columns)
    return np.array([part.lower() in text.lower() for text in texts], dtype=np.bool_)[codes]


def is_eligible(columns: TableColumns) -> Flags:
    """Flag the rows of kernels that a server runs by default. A table may mark other rows as not `default_eligible`."""
    if "default_eligible" not in columns:
        return np.ones(columns.rows, dtype=np.bool_)
    texts, codes = columns.words("default_eligible")
    return np.array([text.strip().lower() not in ("false", "0", "no") for text in texts], dtype=np.bool_)[codes]


def _kv_heads(columns: TableColumns) -> Ints:
    kv_heads = columns.whole("num_key_value_heads")
    return np.where(kv_heads == columns.whole("num_heads"), ONE_PER_HEAD, kv_heads)


def _window(columns: TableColumns) -> Ints:
    return columns.whole("window_size", least=0, default=0)


def _context_length(columns: TableColumns) -> Ints:
    return columns.whole("isl") + columns.whole("step", least=0)


def _decode_rows(columns: TableColumns) -> Ints:
    is_supported = _contains(columns, "architecture", "DeepseekV3For") | ("architecture" not in columns)
    return np.flatnonzero((columns.whole("beam_width", default=1) == 1) & is_supported)


def _prefill_rows(columns: TableColumns) -> Ints:
    rows = _decode_rows(columns)
    return rows.compress(columns.whole("step", least=0, default=0)[rows] == 0)


def _captured_rows(columns: TableColumns) -> Ints:
    """Select the rows timed with captured CUDA graphs, which servers use. Eager rows count only if no others exist."""
    captured = ~_contains(columns, "kernel_source", "eager")
    return np.flatnonzero(captured | (not captured.any()))


def _is_gated(columns: TableColumns) -> Ints:
    """Flag the rows of gated experts. Only TensorRT-LLM's kernel names tell; other tables show Nemotron's shapes."""
    hidden, inter = columns.whole("hidden_size"), columns.whole("inter_size")
    is_ungated = _contains(columns, "kernel_source", "nongated")
    for own_hidden, own_inter in _UNGATED_SHAPES:
        is_ungated |= (hidden == own_hidden) & (inter == own_inter)
    return (~is_ungated).astype(np.int64)


def _moe_rows(columns: TableColumns) -> Ints:
    """Select the rows that a server runs. TensorRT-LLM uses its min-latency kernel only for a few tokens in nvfp4."""
    is_min_latency = _contains(columns, "kernel_source", "min_latency")
    suits = _contains(columns, "moe_dtype", "nvfp4") & (columns.whole("num_tokens") <= _MAX_TOKENS_FOR_MIN_LATENCY)
    return np.append(np.flatnonzero(is_min_latency & suits), np.flatnonzero(~is_min_latency))


def _exchange_rows(phase: str, sms: str) -> IntReader:
    def rows(columns: TableColumns) -> Ints:
        own = np.flatnonzero(_contains(columns, "phase", phase) | ("phase" not in columns))
        sms_distance = np.abs(columns.whole(sms, least=0, default=0) - _PREFERRED_SMS)
        return own[np.lexsort((sms_distance[own], ~_contains(columns, "comm_dtype", "bfloat16")[own]))]

    return rows


def _exchange_dtype(columns: TableColumns) -> tuple[list[str], Ints]:
    """Read the tokens' format. vLLM's tables call the model's own format `default`."""
    texts, codes = columns.words("comm_dtype")
    return ["bfloat16" if text == "default" else text for text in texts], codes


def _exchange(phase: str) -> tuple[Layout, ...]:
    """Build the layouts of one phase of a MoE exchange.

    SGLang's tables have one file per kernel, with both phases in each row. SGLang dispatches in fp8.
    """

    def layout(
        table: str, kernel: TextReader, dtype: TextReader, sizes: tuple[IntReader, ...], *times_us: str
    ) -> Layout:
        topk, moe_ep, tokens = sizes
        shape = {"hidden": _whole("hidden_size"), "experts": _whole("num_experts"), "topk": topk, "moe_ep": moe_ep}
        return Layout(
            "comm",
            table,
            ("comm_backend", "phase") if table == "moe_a2a" else times_us,
            {"kernel": kernel} | ({"dtype": dtype} if phase == "dispatch" else {}),
            shape,
            {"tokens": tokens},
            _exchange_rows(phase, "sms" if table == "moe_a2a" else f"{phase}_sms"),
            lambda columns: (columns.times(times_us[0]) + sum(map(columns.amounts, times_us[1:]))) / _US_PER_MS,
        )

    own = _whole("topk"), _whole("ep_size"), _whole("num_tokens")
    wide = _whole("num_topk"), lambda columns: 8 * columns.whole("node_num"), _whole("num_token")
    normal_us = f"{phase}_transmit_us", f"{phase}_notify_us"
    return (
        layout("moe_a2a", _word("comm_backend", "trtllm_"), _exchange_dtype, own, "latency"),
        layout("wideep_deepep_normal", _always("deepep_ht"), _always("fp8"), wide, *normal_us),
        layout("wideep_deepep_ll", _always("deepep_ll"), _always("fp8"), wide, f"{phase}_avg_t_us"),
    )


def _overhead(table: str) -> tuple[Layout]:
    """Build the layout of a quantisation overhead. An overhead is the difference of two timings, so it may be zero."""
    axes = {"k": _whole("k"), "m": _whole("m")}
    return (
        Layout(
            "quantize", table, (), {}, {}, axes, _every_row, lambda columns: columns.times("latency", may_be_zero=True)
        ),
    )


def _dsa_size(field: str) -> IntReader:
    def read(columns: TableColumns) -> Ints:
        in_deepseek, in_glm = _DSA_SIZES[field]
        sizes = np.where(_contains(columns, "architecture", "GlmMoeDsa"), in_glm, in_deepseek)
        return sizes * ~_contains(columns, "op_name", "skip_indexer") if field == "index_heads" else sizes

    return read


def _dsa(phase: str) -> tuple[Layout]:
    def rows(columns: TableColumns) -> Ints:
        is_known = _contains(columns, "architecture", "GlmMoeDsa") | _contains(columns, "architecture", "DeepseekV32")
        has_no_prefix = columns.whole("step", least=0, default=0) == 0
        return np.flatnonzero((is_known | ("architecture" not in columns)) & (has_no_prefix | (phase != "context")))

    sizes, axes = {field: _dsa_size(field) for field in _DSA_SIZES}, _PREFILL if phase == "context" else _DECODE
    return (Layout("sparse_attention", f"dsa_{phase}_module", (), _KV | _GEMM, sizes, axes, rows),)


def _recurrent_rows(phase: str, is_conv: bool) -> IntReader:
    """Select one kernel's rows. A kernel that fuses the convolution with the scan is neither."""

    def rows(columns: TableColumns) -> Ints:
        is_fused = _contains(columns, "kernel_source", "fused_kda") | _contains(columns, "kernel_source", "kda_fused")
        is_own = _contains(columns, "kernel_source", "conv") == is_conv
        return np.flatnonzero(_contains(columns, "phase", phase) & is_own & ~is_fused)

    return rows


def _sequences(phase: str) -> dict[str, IntReader]:
    return ({"seq": _whole("seq_len")} if phase == "context" else {}) | {"batch": _whole("batch_size")}


def _conv(phase: str) -> tuple[Layout, ...]:
    def layout(table: str, *names: str) -> Layout:
        def channels(columns: TableColumns) -> Ints:
            key_heads, key_dim, heads, value_dim = map(columns.whole, names)
            return 2 * key_heads * key_dim + heads * value_dim

        axes, rows = {"channels": channels} | _sequences(phase), _recurrent_rows(phase, is_conv=True)
        return Layout("linear_attention", table, names[:2], {}, {"width": _whole("d_conv")}, axes, rows)

    return (
        layout("gdn", "num_k_heads", "head_k_dim", "num_v_heads", "head_v_dim"),
        layout("mamba2", "n_groups", "d_state", "nheads", "head_dim"),
    )


def _scan(phase: str) -> tuple[Layout, ...]:
    def layout(family: str, rule: str, key_heads: str, key_dim: str, heads: str, value_dim: str) -> Layout:
        sizes = {
            "heads_per_key": lambda columns: columns.whole(heads) // columns.whole(key_heads),
            "key_dim": _whole(key_dim),
            "value_dim": _whole(value_dim),
        }
        words, axes = {"rule": _always(rule), "state": _always("float32")}, {"heads": _whole(heads)} | _sequences(phase)
        return Layout(family, rule, (key_heads, key_dim), words, sizes, axes, _recurrent_rows(phase, is_conv=False))

    return (
        layout("linear_attention", "gdn", "num_k_heads", "head_k_dim", "num_v_heads", "head_v_dim"),
        layout("linear_attention", "mamba2", "n_groups", "d_state", "nheads", "head_dim"),
        layout("kda", "kda", "num_k_heads", "head_k_dim", "num_v_heads", "head_v_dim"),
    )


_KV = {"kv_quant": _word("kv_cache_dtype")}
_MLA, _GEMM = {"fmha_quant": _word("mla_dtype"), **_KV}, {"quant": _word("gemm_type")}
_HEAD_SHAPE = {"kv_heads": _kv_heads, "head_dim": _whole("head_dim"), "window": _window}
_BLOCK_SHAPE = {"hidden": _whole("hidden_size", 7168), "q_rank": _whole("q_lora_rank", 1536)}
_PREFILL = {"heads": _whole("num_heads"), "seq": _whole("isl"), "batch": _whole("batch_size")}
_DECODE = {"heads": _whole("num_heads"), "batch": _whole("batch_size"), "seq": _context_length}
_GROUP_AND_SIZE = {"gpus": _whole("num_gpus"), "elements": _whole("message_size")}
_MOE_SHAPE = {
    "hidden": _whole("hidden_size"),
    "inter": _whole("inter_size"),
    "experts": _whole("num_experts"),
    "topk": _whole("topk"),
    "moe_tp": _whole("moe_tp_size"),
    "moe_ep": _whole("moe_ep_size"),
    "gated": _is_gated,
}
_GEMM_AXES = {"n": _whole("n"), "k": _whole("k"), "m": _whole("m")}
_MOE_WORDS = {"quant": _word("moe_dtype"), "distribution": _word("distribution")}
_BMM_WORDS = {"quant": _word("bmm_dtype"), "side": _word("op_name", "mla_gen_")}
_ATTENTION_WORDS = {"fmha_quant": _word("attn_dtype"), **_KV}
_NCCL_WORDS = {"collective": _word("op_name"), "dtype": _word("nccl_dtype")}
_HEADS = ("num_key_value_heads",)

# Keyed by `op`, plus the two tables of quantisation overheads. An operator's layouts all read the same fields.
LAYOUTS: dict[str, tuple[Layout, ...]] = {
    "gemm": (Layout("gemm", "gemm", ("m", "n", "k"), {"quant": _word("gemm_dtype")}, {}, _GEMM_AXES),),
    "context_attention": (
        Layout("attention", "context_attention", _HEADS, _ATTENTION_WORDS, _HEAD_SHAPE, _PREFILL, _prefill_rows),
    ),
    "generation_attention": (
        Layout("attention", "generation_attention", _HEADS, _KV, _HEAD_SHAPE, _DECODE, _decode_rows),
    ),
    "nccl": (Layout("comm", "nccl", ("nccl_dtype",), _NCCL_WORDS, {}, _GROUP_AND_SIZE),),
    "custom_allreduce": (
        Layout("comm", "custom_allreduce", ("message_size",), {}, {}, _GROUP_AND_SIZE, _captured_rows),
    ),
    "moe": (
        Layout("moe", "moe", ("inter_size",), _MOE_WORDS, _MOE_SHAPE, {"tokens": _whole("num_tokens")}, _moe_rows),
    ),
    "moe_dispatch": _exchange("dispatch"),
    "moe_combine": _exchange("combine"),
    "context_mla_block": (
        Layout("mla", "mla_context_module", ("gemm_type",), _MLA | _GEMM, _BLOCK_SHAPE, _PREFILL, _prefill_rows),
    ),
    "generation_mla_block": (
        Layout("mla", "mla_generation_module", ("gemm_type",), _KV | _GEMM, _BLOCK_SHAPE, _DECODE, _decode_rows),
    ),
    "context_mla": (Layout("mla", "context_mla", ("mla_dtype",), _MLA, {}, _PREFILL, _prefill_rows),),
    "generation_mla": (Layout("mla", "generation_mla", ("mla_dtype",), _KV, {}, _DECODE, _decode_rows),),
    "mla_bmm": (
        Layout(
            "mla_bmm",
            "mla_bmm",
            ("bmm_dtype",),
            _BMM_WORDS,
            {"dim": _whole("head_dim", 128)},
            {"heads": _whole("num_heads"), "tokens": _whole("num_tokens")},
        ),
    ),
    "context_dsa_block": _dsa("context"),
    "generation_dsa_block": _dsa("generation"),
    "context_conv": _conv("context"),
    "generation_conv": _conv("generation"),
    "context_scan": _scan("context"),
    "generation_scan": _scan("generation"),
    "computescale": _overhead("computescale"),
    "scale_matrix": _overhead("scale_matrix"),
}
TABLES = {layout.table: layout for layouts in LAYOUTS.values() for layout in layouts}
