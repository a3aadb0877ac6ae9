"""Expanding a profile into transactions on a chip."""

from dataclasses import dataclass, field

import numpy as np

from aisim_gui.design.open_system import OpenSystem
from aisim_gui.design.replay.gpus import MODELS, Gpu, gpu_named
from aisim_gui.design.replay.kernel_times import kernel_times_ns
from aisim_gui.design.replay.placement import Placement, ranks_of_each
from aisim_gui.spec.core.columns import Floats, Ints, rows_of
from aisim_gui.spec.core.errors import quoted
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.profile import SEND, Kind, Profile
from aisim_gui.spec.workload.replay import Expansion, Origin, Replay, Replayed
from aisim_gui.spec.workload.requests import REQUEST_TYPES, Dma, Request

SAME_GPU = "same"
_TYPES = ("host", "sync", "kernel", "memory", "copy_in", "copy_out", "communication", "arrival", "departure")  # by Kind


@dataclass(frozen=True, eq=False)
class ChipReplayer:
    profile: Profile
    placement: Placement
    system: OpenSystem | None
    _kernel_times: dict[str, tuple[Floats, Ints, str]] = field(default_factory=dict, repr=False)

    def expand(self, settings: Replay, written: Record) -> Expansion:
        return _Expander(self, settings, written).expansion()

    def kernel_times(self, name: str) -> tuple[Floats, Ints, str]:
        """Return each row's time and origin on this chip's GPU, if it was recorded on GPU `name`; and a note."""
        if name not in self._kernel_times:
            self._kernel_times[name] = self._priced(name)
        return self._kernel_times[name]

    def _priced(self, name: str) -> tuple[Floats, Ints, str]:
        unchanged = self.profile.operations["duration_ns"], np.zeros(len(self.profile), dtype=np.int64)
        if name == SAME_GPU or not self.profile.rows_of(Kind.KERNEL).any():
            return *unchanged, ""
        kept = "Kernels keep their recorded times"
        if not (target := self.system and Gpu.of(self.system.read())):
            return (
                *unchanged,
                f"{kept}, since {self.placement.chip_name} gives no rates for its {self.placement.gpu_noun}s.",
            )
        if not (recorded_on := gpu_named(name)):
            return *unchanged, f"{kept}, since the trace's GPU is not known; name it with recorded_on."
        if (recorded_on.flops, recorded_on.bytes_per_s) == (target.flops, target.bytes_per_s):
            return *unchanged, ""
        gains = target.flops / recorded_on.flops, target.bytes_per_s / recorded_on.bytes_per_s
        note = "Kernels are timed for a GPU with {:.2f}× the FLOPS and {:.2f}× the memory bandwidth of the {}."
        return *kernel_times_ns(self.profile, recorded_on, target), note.format(*gains, name)


class _Expander:
    def __init__(self, replayer: ChipReplayer, settings: Replay, written: Record) -> None:
        self._replayer, self._settings, self._written = replayer, settings, written
        self._profile, self._placement = profile, placement = replayer.profile, replayer.placement
        self._notes: list[str] = []
        self._time_ns = profile.operations["duration_ns"].copy()
        self._origin = np.zeros(len(profile), dtype=np.int64)
        self._src, self._dst = np.full((2, len(profile)), -1)
        gpus = [placement.gpu_of(lane.rank) for lane in profile.lanes]
        hosts = [placement.hosts.get(gpu, (-1, 0.0)) for gpu in gpus]
        lane = profile.operations["lane"]
        self._gpu, self._host = np.array(gpus)[lane], np.array([host for host, _ in hosts])[lane]
        self._host_gbs = np.array([bw_gbs for _, bw_gbs in hosts])[lane]
        self._world_size = settings.world_size or profile.world_size or len(placement.gpus)
        self._ranks: list[tuple[int, ...]] = []  # of each of the profile's communications
        self._requests: dict[tuple[int, int], Request] = {}

    def expansion(self) -> Expansion:
        profile, settings, rows = self._profile, self._settings, self._profile.operations
        if settings.recorded and settings.world_size not in (None, profile.world_size):
            raise self._written.error("world_size", "changes no recorded duration; leave out either it or recorded")
        if not settings.recorded:
            self._price_kernels()
            self._simulate_copies()
        self._simulate_communications()
        on_host = profile.rows_of(Kind.HOST, Kind.SYNC)
        self._time_ns[profile.rows_of(Kind.KERNEL)] *= settings.kernel_scale
        self._time_ns[on_host] *= settings.host_scale
        node = np.where(on_host & (self._host >= 0), self._host, self._gpu)
        replayed = Replayed(profile, settings, node, self._time_ns, self._origin, tuple(self._notes))
        delay_ns = rows["gap_ns"] + rows["unexplained_ns"] * settings.gap_scale
        ids = [
            f"r{rank}.{profile.names[name]}.{row}"
            for row, (rank, name) in enumerate(rows_of(profile.rank, rows["name"]))
        ]
        return Expansion(replayed, ids, self._types(), delay_ns, self._src, self._dst, self._request)

    def _types(self) -> list[str]:
        rows, types = self._profile.operations, [_TYPES[kind] for kind in self._profile.operations["kind"].tolist()]
        for row in np.flatnonzero(self._profile.rows_of(Kind.COMMUNICATION) & (rows["detail"] >= 0)).tolist():
            types[row] = self._profile.communications[rows["detail"][row]].type
        return types

    def _price_kernels(self) -> None:
        if (name := self._settings.recorded_on) not in (None, SAME_GPU) and not gpu_named(name or ""):
            cause = f"no GPU is known as {quoted(name)}; choose from {', '.join(MODELS)}, or {SAME_GPU}"
            raise self._written.error("recorded_on", cause)
        self._time_ns[:], self._origin[:], note = self._replayer.kernel_times(name or self._profile.gpu)
        self._notes += filter(None, [note])

    def _simulate_copies(self) -> None:
        """Send copies between the host and the GPU. A pageable one is no quicker than the host managed to stage it."""
        rows, copies = self._profile.operations, self._profile.rows_of(Kind.COPY_IN, Kind.COPY_OUT)
        self._origin[copies & (rows["nbytes"] == 0)] = Origin.NO_SIZE
        copies &= rows["nbytes"] > 0
        if (copies & (self._host < 0)).any():
            self._notes.append(
                f"Copies keep their recorded times, since {self._placement.chip_name} has no cpu for them."
            )
        copies &= self._host >= 0
        own = np.flatnonzero(copies)
        is_staged = rows["is_pageable"][own] & (rows["nbytes"][own] / self._host_gbs[own] < rows["duration_ns"][own])
        self._origin[own[is_staged]], own = Origin.PAGEABLE, own[~is_staged]
        inward = rows["kind"][own] == Kind.COPY_IN
        self._src[own], self._dst[own] = np.where(
            inward, [self._host[own], self._gpu[own]], [self._gpu[own], self._host[own]]
        )
        self._time_ns[own], self._origin[own] = np.nan, Origin.SIMULATED
        if len(own):
            self._require_gpus(int(self._profile.rank[own].max()) + 1)

    def _simulate_communications(self) -> None:
        profile, rows = self._profile, self._profile.operations
        communicates, is_untimed = profile.rows_of(Kind.COMMUNICATION), np.isnan(rows["duration_ns"])
        unsized = communicates & (rows["detail"] < 0)
        self._origin[unsized], self._time_ns[unsized & is_untimed] = Origin.NO_SIZE, 0.0
        own = np.flatnonzero(communicates & ~unsized & (is_untimed | (not self._settings.recorded)))
        if not len(own):
            return
        self._require_gpus(max(self._world_size, profile.least_ranks))
        self._ranks = ranks_of_each(profile, self._world_size, self._written)
        self._time_ns[own], self._origin[own] = np.nan, Origin.SIMULATED
        _, shared, departures = profile.meetings.T
        self._time_ns[departures[self._origin[shared] == Origin.SIMULATED]] = 0.0
        if self._settings.recorded:
            self._notes.append(
                f"No time was recorded for {counted(len(own), 'communication')}, so the topology's is used."
            )
        if not (profile.world_size or self._settings.world_size):
            everyone = f"all {self._world_size:,} {self._placement.gpu_noun}s"
            self._notes.append(f"The trace does not count its ranks, so {everyone} take part.")
        if len(profile.traced_ranks) < self._world_size:
            self._notes.append(
                "Ranks without a trace are taken to be ready in time. Any waiting for them that was recorded is gone."
            )
        if self._world_size < len(self._placement.gpus):
            used = f"The job uses {self._world_size:,} of the {len(self._placement.gpus):,} {self._placement.gpu_noun}s"
            self._notes.append(f"{used}; raise world_size for more data-parallel ranks.")

    def _require_gpus(self, count: int) -> None:
        placement = self._placement
        if count > len(placement.gpus):
            more = f"give it {count:,} GPUs (--gpus {count})" if placement.is_system else "choose a larger topology"
            has = f"{placement.chip_name} has {counted(len(placement.gpus), placement.gpu_noun)}"
            other = "" if self._settings.recorded or self._settings.world_size else ", or keep its times (--recorded)"
            raise self._written.error("", f"the job has {counted(count, 'rank')}, and {has}; {more}{other}")

    def _request(self, row: int) -> Request:
        names, own = self._placement.node_ids, self._profile.operations[row]
        detail, nbytes = key = int(own["detail"]), int(own["nbytes"])
        if own["kind"] != Kind.COMMUNICATION:
            return Dma(src=names[self._src[row]], dst=names[self._dst[row]], nbytes=nbytes)
        if key not in self._requests:
            communication = self._profile.communications[detail]
            ranks = [names[self._placement.gpus[rank]] for rank in self._ranks[detail]]
            keys: dict[str, object] = {"nbytes": nbytes * (len(ranks) if communication.counts_one_rank else 1)}
            if communication.sizes and len(communication.sizes[0]) == len(ranks):
                keys = {"sizes": communication.sizes}
            if communication.type == SEND:
                keys |= {"type": "dma", "src": ranks[0], "dst": ranks[1]}
            else:
                keys |= {"type": communication.type, "ranks": ranks}
            self._requests[key] = REQUEST_TYPES[str(keys["type"])].model_validate(keys)
        return self._requests[key]
