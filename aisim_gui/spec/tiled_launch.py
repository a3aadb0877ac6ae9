"""Reading a launch whose operator is tiled over a chip's PEs, such as one with `mapping: auto`."""

from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import record_in
from aisim_gui.spec.mapping import AUTO, SHAPE_KEYS, kernel_of, written_mapping
from aisim_gui.spec.operators import Operator, read_operator
from aisim_gui.spec.operators.dense import Gemm

MAX_OPERAND_BYTES = 10**15
TILE_KEYS = ("tile_m", "tile_n", "split_k")
# The keys of a mapping that shape each operator's tiles. Other operators stream, and have no shape to choose.
TILE_KEYS_OF = {
    "gemm": TILE_KEYS,
    **dict.fromkeys(("context_attention", "context_mla"), ("tile_m",)),
    **dict.fromkeys(("generation_attention", "generation_mla"), ("split_k",)),
}
_FORMAT_KEYS = ("order", "input", "accumulator")


def is_tiled(launch: Record) -> bool:
    """Tell a tiled launch from a launch with `args`, and from one of the kernels that the kernel lab can execute."""
    operator, mapping = launch.get("operator"), launch.get("mapping")
    if mapping is None or not isinstance(operator, dict):
        return False
    return str(operator.get("op")) not in SHAPE_KEYS or (operator["op"] == "matmul" and mapping == AUTO)


def tiled_operator(launch: Record) -> Operator:
    """Read the operator of a launch for which `is_tiled` holds, and check its mapping's keys. Raises InputError."""
    written, mapping = record_in(launch, "operator"), written_mapping(launch)
    if written.get("op") == "matmul":
        operator: Operator = Gemm.model_validate(dict(zip("mnk", kernel_of(launch).shape, strict=True)))
    elif "flops" in written:
        raise launch.error("mapping", "needs an operator with a shape, such as a gemm; with only flops, give args")
    else:
        operator = read_operator(written)
    if operator.communicates:
        raise written.error("op", f"{operator.op} runs between chips; write it as a collective, such as all_reduce")
    if key := next((key for key in _FORMAT_KEYS if key in mapping), None):
        raise mapping.error(
            key, f"belongs to op: matmul; remove it, and give the number type of {operator.op} as quant"
        )
    own_keys = TILE_KEYS_OF.get(operator.op, ())
    if key := next((key for key in TILE_KEYS if key in mapping and key not in own_keys), None):
        raise mapping.error(
            key, f"does not apply to {operator.op}; remove it" + "".join(f", or set {k}" for k in own_keys)
        )
    if operator.moved_bytes() > MAX_OPERAND_BYTES:
        raise launch.error("operator", f"has operands past the limit of {MAX_OPERAND_BYTES:g} bytes; make it smaller")
    return operator
