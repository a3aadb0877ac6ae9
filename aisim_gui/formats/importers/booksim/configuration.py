"""Reads the statements of a BookSim configuration, and refuses those that the packet engine does not model."""

import re
from collections.abc import Collection, Sequence

from aisim_gui.formats.source import Source
from aisim_gui.spec.core.errors import InputError, Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Quantity
from aisim_gui.spec.core.validation import validate
from aisim_gui.spec.topology.routers import MAX_BUFFER_FLITS, MAX_RATE, MAX_STAGE_CYCLES, MAX_VCS, RouterSpec
from aisim_gui.spec.topology.traffic import PATTERNS, Pattern

COMMENT = re.compile(r"//.*|(?<![^\s;])#.*|^\s*```.*")
_STATEMENT = re.compile(r"\s*(\w+)\s*=([^=]*)", re.DOTALL)
_HOTSPOT = re.compile(r"hotspot\((?:\{\{?([\d,]+)\}(?:,\{([\d,]+)\})?\}?|(\d+))\)")
_MAX_PACKET_FLITS = 2**16

_ALLOCATORS = {"islip": "islip", "separable_input_first": "input_first"}
_ROUTING_FUNCTIONS = {"mesh": ("dor", "dim_order"), "torus": ("dim_order",), "anynet": ("min",)}
_READ = """topology k n network_file use_noc_latency routing_function num_vcs vc_buf_size wait_for_tail_credit
    routing_delay vc_alloc_delay credit_delay vc_allocator sw_allocator traffic packet_size injection_rate
    injection_rate_uses_flits seed st_prepare_delay st_final_delay"""
# Keys whose other values would change the result.
_ONLY_VALUE = {
    **dict.fromkeys(("subnets", "classes", "alloc_iters", "sw_alloc_delay", "include_queuing"), "1"),
    **dict.fromkeys(("input_speedup", "output_speedup", "internal_speedup"), "1"),
    **dict.fromkeys(("speculative", "noq", "hold_switch_for_packet", "link_failures"), "0"),
    **dict.fromkeys(("vc_busy_when_full", "vc_prioritize_empty", "vc_shuffle_requests", "use_read_write"), "0"),
    **dict.fromkeys(("buf_size", "output_buffer_size"), "-1"),
    "router": "iq",
    "arb_type": "round_robin",
    "buffer_policy": "private",
    "priority": "none",
    "injection_process": "bernoulli",
}
# Keys that only steer BookSim's statistics and output, or that matter only beside a value that is refused.
_WITHOUT_EFFECT = """sim_type warmup_periods sample_period max_samples latency_thres warmup_thres acc_warmup_thres
    stopping_thres acc_stopping_thres sim_count measure_stats pair_stats print_activity print_csv_results
    deadlock_warn_timeout viewer_trace watch_file watch_flits watch_packets watch_transactions watch_out stats_out
    sent_packets_out sim_power power_output_file tech_file channel_width channel_sweep channel_file output_delay
    c x y xr yr in_ports out_ports fail_seed perm_seed vct spec_check_elig spec_check_cred spec_mask_by_reqs
    spec_sw_allocator private_bufs private_buf_size private_buf_start_vc private_buf_end_vc max_held_slots
    feedback_aging_scale feedback_offset vc_priority_donation class_priority packet_size_rate burst_alpha burst_beta
    burst_r1 batch_size batch_count max_outstanding_requests write_fraction"""
_KNOWN = {*_READ.split(), *_ONLY_VALUE, *_WITHOUT_EFFECT.split()} | {
    f"{operation}_{message}_{key}"
    for operation in ("read", "write")
    for message in ("request", "reply")
    for key in ("begin_vc", "end_vc", "subnet", "size")
}


class Configuration:
    """A configuration's settings. The last statement for a key wins, and a missing key has BookSim's default."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._settings: dict[str, tuple[str, int]] = {}
        line = 1
        for statement in "\n".join(COMMENT.sub("", each) for each in source.lines()).split(";"):
            if words := statement.lstrip():
                begins = line + statement.count("\n") - words.count("\n")
                if not (found := _STATEMENT.fullmatch(words)):
                    raise source.error(begins, f"expected `key = value;`, found {quoted(words.splitlines()[0])}")
                self._settings[found[1].lower()] = found[2].strip().strip("\"'"), begins
            line += statement.count("\n")
        default_shape = "anynet" if self.has("network_file") else "torus"
        self.shape = self.choice("topology", default_shape, _ROUTING_FUNCTIONS)

    def has(self, key: str) -> bool:
        return key in self._settings

    def line(self, key: str) -> int:
        return self._settings.get(key, self._settings.get("topology", ("", 1)))[1]

    def error(self, key: str, cause: str) -> InputError:
        return self.source.error(self.line(key), cause, key)

    def text(self, key: str, default: str) -> str:
        return self._settings.get(key, (default,))[0]

    def choice(self, key: str, default: str, modelled: Collection[str]) -> str:
        if (value := self.text(key, default)) not in modelled:
            raise self.error(key, f"aisim does not model {quoted(value)}; use {' or '.join(modelled)}")
        return value

    def whole(self, key: str, default: int, least: int, most: int) -> int:
        if (value := self._number(key, default, Quantity(whole=True, largest=most))) < least:
            raise self.error(key, f"must be at least {least}")
        return int(value)

    def packet_flits(self) -> int:
        return self.whole("packet_size", 1, 1, _MAX_PACKET_FLITS)

    def router_cycles(self) -> int:
        """Return a head's time in a router: routing, VC allocation, switch allocation and the switch."""
        # BookSim adds these two into one stage. A stage of several cycles is no plain delay there.
        is_prepared = self.choice("st_prepare_delay", "0", ("0", "1")) == "1"
        if self.text("st_final_delay", "1") != str(1 - is_prepared):
            key = "st_prepare_delay" if is_prepared else "st_final_delay"
            raise self.error(
                key, "aisim models a switch of one cycle; st_prepare_delay and st_final_delay must add up to 1"
            )
        return int(self.choice("routing_delay", "1", ("0", "1"))) + 3

    def routers(self, flit_bytes: int, terminals: Sequence[str]) -> RouterSpec:
        self._check_keys()
        rate = self._number("injection_rate", 0.1, Quantity(largest=MAX_RATE))
        rate *= 1 if self.whole("injection_rate_uses_flits", 0, 0, 1) else self.packet_flits()
        keys = {
            "flit_bytes": flit_bytes,
            "vcs": self.whole("num_vcs", 16, 1, MAX_VCS),
            "buffer_flits": self.whole("vc_buf_size", 8, 1, MAX_BUFFER_FLITS),
            "routing_cycles": self.router_cycles() - 3,
            "vc_alloc_cycles": int(self.choice("vc_alloc_delay", "1", ("1",))),
            "credit_delay_cycles": self.whole("credit_delay", 0, 0, MAX_STAGE_CYCLES),
            "wait_for_tail_credit": bool(self.whole("wait_for_tail_credit", 0, 0, 1)),
            "share_odd_vc": self.shape == "torus",
            "vc_allocator": _ALLOCATORS[self.choice("vc_allocator", "islip", _ALLOCATORS)],
            "switch_allocator": _ALLOCATORS[self.choice("sw_allocator", "islip", _ALLOCATORS)],
            "seed": 0 if self.text("seed", "") == "time" else self.whole("seed", 0, 0, 2**32 - 1),
            "traffic": str(self._pattern(terminals)),
            **({"traffic_rate": min(rate, MAX_RATE)} if rate else {}),
        }
        return validate(RouterSpec, Record(keys, self.source.file, 1))

    def _number(self, key: str, default: float, quantity: Quantity) -> float:
        if "," in (text := self.text(key, str(default))) and "{" in text:
            raise self.error(key, "aisim does not model a list of values; give one")
        try:
            return float(quantity(text.strip("{} ")))
        except ValueError as error:
            raise self.error(key, str(error)) from None

    def _check_keys(self) -> None:
        problems, routing = Problems(), _ROUTING_FUNCTIONS[self.shape]
        for key, (text, _) in self._settings.items():
            with problems.gathered():
                if key not in _KNOWN:
                    raise self.error(key, "is not a key of BookSim" + suggestion(key, sorted(_KNOWN)))
                if key in _ONLY_VALUE and re.sub(r"\.0*$", "", text) != _ONLY_VALUE[key]:
                    self.choice(key, "", (_ONLY_VALUE[key],))
        for key, modelled in (("routing_function", routing), ("sim_type", ("latency", "throughput"))):
            with problems.gathered():
                self.choice(key, modelled[0], modelled)
        problems.raise_if_any()

    def _pattern(self, terminals: Sequence[str]) -> Pattern:
        if not (found := _HOTSPOT.fullmatch("".join(self.text("traffic", "").split()))):
            # Only a mesh or a torus has coordinates.
            unusable = ("memory", "hotspot", *(("tornado", "neighbor") if self.shape == "anynet" else ()))
            if self.text("traffic", "").startswith("hotspot"):
                raise self.error("traffic", "write the nodes and their weights as in hotspot({{0,5},{1,3}})")
            return Pattern(self.choice("traffic", "uniform", [name for name in PATTERNS if name not in unusable]))
        nodes, weights = (
            [int(each[:18]) for each in part.split(",") if each] for part in (found[1] or found[3], found[2] or "1")
        )
        if not nodes or not weights or max(nodes) >= len(terminals):
            raise self.error("traffic", f"a hot spot must be a node from 0 to {len(terminals) - 1}")
        by_node = dict.fromkeys(nodes, 0.0)
        for position, node in enumerate(nodes):  # BookSim repeats the last weight
            by_node[node] += weights[min(position, len(weights) - 1)]
        return Pattern("hotspot", tuple((terminals[node], weight) for node, weight in by_node.items()))
