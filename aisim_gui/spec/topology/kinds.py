"""The table of node kinds and their roles. To add a kind, add a row to `NODE_KINDS`."""

from typing import TYPE_CHECKING, Literal, NamedTuple

Family = Literal["compute", "memory", "network", "DMA and I/O", "control"]


class NodeKind(NamedTuple):
    """The roles that nodes of one kind play."""

    family: Family  # chooses the node's colour
    label: str  # the kind's name in a sentence
    forwards: bool = False  # routes may pass through the node, unless its `transit` key says otherwise
    relays_host_commands: bool = False  # the host's commands stop at one node of each such kind, in the table's order
    is_memory: bool = False  # the node has physical addresses, and can hold a kernel's shards
    sends: bool = False  # the node is the source of a transfer when the user points at its group; earlier rows win
    is_accelerator: bool = False  # the node is a whole accelerator, and so a rank of a collective
    is_pe_part: bool = False  # the node is part of a processing element (PE)
    computes: bool = False  # the node runs kernels at its own FLOP/s


NODE_KINDS: dict[str, NodeKind] = {
    "router": NodeKind("network", "router", forwards=True),
    "switch": NodeKind("network", "switch", forwards=True),
    "bridge": NodeKind("network", "bridge", forwards=True),
    "nic": NodeKind("DMA and I/O", "NIC", forwards=True),
    "pcie_ep": NodeKind("DMA and I/O", "PCIe", forwards=True, relays_host_commands=True),
    "io_cpu": NodeKind("control", "io_cpu", forwards=True, relays_host_commands=True),
    "m_cpu": NodeKind("control", "m_cpu", forwards=True, relays_host_commands=True),
    "pe_cpu": NodeKind("control", "pe_cpu", is_pe_part=True),
    "pe_dma": NodeKind("DMA and I/O", "DMA", is_pe_part=True, sends=True),
    "pe_compute": NodeKind("compute", "pe_compute", is_pe_part=True, computes=True),
    "hbm": NodeKind("memory", "HBM", is_memory=True),
    "sram": NodeKind("memory", "SRAM", is_memory=True),
    "gpu": NodeKind("compute", "GPU", is_accelerator=True, sends=True),
    "tpu": NodeKind("compute", "TPU", is_accelerator=True, sends=True),
    "cpu": NodeKind("control", "CPU", sends=True),
    "block": NodeKind("control", "block"),
}

# The parameters of a new node on a chip that has no other node of its kind. They are plausible, not those of a product.
STARTING_PARAMETERS: dict[str, dict[str, int | str]] = {
    "router": {"overhead_ns": 1},
    "switch": {"overhead_ns": 5},
    "bridge": {"overhead_ns": 10},
    "nic": {"overhead_ns": 500},
    "pcie_ep": {"overhead_ns": 150},
    "io_cpu": {"overhead_ns": 20},
    "m_cpu": {"overhead_ns": 5},
    "pe_cpu": {"overhead_ns": 4},
    "pe_dma": {"overhead_ns": 2, "channels": 4},
    "pe_compute": {"overhead_ns": 10, "bfloat16_tc_flops": "4 TFLOPS"},
    "hbm": {"overhead_ns": 40, "bw_gbs": 819, "capacity_bytes": "16 GiB"},
    "sram": {"overhead_ns": 2, "capacity_bytes": "2 MiB"},
    "gpu": {"overhead_ns": 500},
    "tpu": {"overhead_ns": 500},
    "cpu": {"overhead_ns": 200},
}

if TYPE_CHECKING:
    Kind = str
else:
    Kind = Literal[tuple(NODE_KINDS)]  # pydantic checks files against this, but mypy cannot read a computed Literal

# Each of these is in the table's order.
FAMILY_OF_KIND: dict[str, str] = {name: kind.family for name, kind in NODE_KINDS.items()}
FORWARDING_KINDS = tuple(name for name, kind in NODE_KINDS.items() if kind.forwards)
HOST_RELAY_KINDS = tuple(name for name, kind in NODE_KINDS.items() if kind.relays_host_commands)
MEMORY_KINDS = tuple(name for name, kind in NODE_KINDS.items() if kind.is_memory)
SENDING_KINDS = tuple(name for name, kind in NODE_KINDS.items() if kind.sends)
ACCELERATOR_KINDS = tuple(name for name, kind in NODE_KINDS.items() if kind.is_accelerator)
PE_KINDS = tuple(name for name, kind in NODE_KINDS.items() if kind.is_pe_part)
