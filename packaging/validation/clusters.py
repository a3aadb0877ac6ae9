"""The clusters part of the validation page: collectives on several servers against logs from many sites."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

from cluster_logs import BANDS, RACKS, Log, read_logs
from layout import chart, label_axes, markdown_table
from protocol_fit import fit

from aisim_gui.engine.planning.collectives import protocols
from aisim_gui.spec.core.units import format_bytes, format_time

IMAGE = "clusters.png"
TARGETS = (0.25, 0.30, 0.18, 0.10)
_NETWORKS = {"infiniband": "InfiniBand", "roce": "RoCE", "efa": "EFA", "ethernet": "TCPXO"}
_COLUMNS = 3

Times = dict[Log, list[float]]


def section(samples: Path, images: Path) -> str:
    """Return the section's Markdown, and write its chart into `images`. `samples` must hold nccl-clusters/."""
    logs = read_logs(samples / "nccl-clusters")
    everything = [*logs, *RACKS]
    if fit(everything) != protocols.FITTED:
        raise ValueError("protocols.py differs from the fit; copy the output of protocol_fit.py into it")
    shipped, held_out = {log: log.simulated_ns() for log in everything}, Times()
    for site in dict.fromkeys(log.site for log in everything if log.servers > 1):
        fitted = fit([log for log in everything if log.site != site])
        with patch.object(protocols, "FITTED", fitted):
            held_out |= {log: log.simulated_ns() for log in everything if log.site == site}
    with chart(images / IMAGE, (1200, 900)) as view:
        _plot(view, [log for log in logs if log.servers > 1], shipped, held_out)
    parts = _summary(logs, shipped, held_out), _sites(logs, held_out), _racks(shipped, held_out), _METHOD
    return "\n\n".join(("## Clusters", *parts)) + "\n"


def _errors(logs: Iterable[Log], times: Times) -> list[float | None]:
    """Return the mean absolute error in each band of sizes."""
    rows = [
        (row.nbytes, abs(ns / row.time_ns - 1)) for log in logs for row, ns in zip(log.rows, times[log], strict=True)
    ]
    bands = ([error for nbytes, error in rows if nbytes in sizes] for sizes in BANDS.values())
    return [fmean(errors) if errors else None for errors in bands]


def _cells(logs: Iterable[Log], times: Times, targets: Sequence[float] = ()) -> list[str]:
    return [
        "no rows" if error is None else f"{error:.1%}" + (" **missed**" if targets and error > targets[band] else "")
        for band, error in enumerate(_errors(logs, times))
    ]


def _summary(logs: list[Log], shipped: Times, held_out: Times) -> str:
    rdma, single = [log for log in logs if log.is_rdma], [log for log in logs if log.servers == 1]
    others = [log for log in logs if log not in rdma and log not in single]
    table = markdown_table(
        ("logs", *BANDS),
        ("InfiniBand or RoCE: target", *(f"{target:.0%}" for target in TARGETS)),
        ("InfiniBand or RoCE, as shipped", *_cells(rdma, shipped, TARGETS)),
        ("InfiniBand or RoCE, each site left out of the fit", *_cells(rdma, held_out, TARGETS)),
        ("EFA or TCPXO, as shipped", *_cells(others, shipped)),
        ("EFA or TCPXO, each site left out of the fit", *_cells(others, held_out)),
        ("One server, to which nothing was fitted", *_cells(single, shipped)),
    )
    return f"""\
This test compares [the NCCL model](collectives.md#the-nccl-model) with {len(logs)} public nccl-tests logs from \
{len({log.site for log in logs})} sites.
Each cell is the mean absolute error in time, with `algorithm: auto`. The shipped values were fitted to these logs, so
for a new site expect the errors with a site left out.

{table}

![Time against size at each site: measured, as shipped, and with the site left out](images/{IMAGE})"""


def _sites(logs: list[Log], held_out: Times) -> str:
    rows = []
    for site in dict.fromkeys(log.site for log in logs if log.servers > 1):
        own = [log for log in logs if log.site == site and log.servers > 1]
        shapes = ", ".join(dict.fromkeys(f"{log.servers} × {log.ranks_per_server}" for log in own))
        rows.append((site, f"{shapes} {own[0].system}", _NETWORKS[own[0].transport], *_cells(own, held_out)))
    return f"""\
### Each site, left out of the fit

{markdown_table(("site", "servers × GPUs", "network", *BANDS), *rows)}"""


def _racks(shipped: Times, held_out: Times) -> str:
    rows = [
        (
            log.servers,
            format_bytes(log.rows[0].nbytes),
            *map(format_time, (log.rows[0].time_ns, *shipped[log], *held_out[log])),
        )
        for log in RACKS
    ]
    return f"""\
CoreWeave publishes single all-reduce times for GB200 racks with 400 Gb/s for each GPU:

{markdown_table(("racks", "size", "measured", "as shipped", "left out"), *rows)}"""


_METHOD = """\
### Method and weaknesses

- Each log runs on its bundled system, with only the NIC's rate set. RoCE logs run with the default `network`, and EFA
  and TCPXO logs with `efa` and `ethernet`. Every time comes from a simulation.
- `packaging/validation/protocol_fit.py` fits the model's [seven corrections](collectives.md#the-nccl-model), which all
  systems share. Leaving out a site repeats that fit.
- The model's form was chosen with all the logs in view: about 40 forms were compared by these same left-out errors. The
  fit's penalties, the shares that NCCL does not state and the limit of eight rails for a tree were chosen in view of
  the logs too. The left-out errors are therefore somewhat hopeful.
- Few logs state their NICs, so several rates were inferred from the peak bandwidth. That flatters the large sizes.
- gcp-a3ultra's logs with one GPU in each server reach 32 GB/s on a NIC of 50, where xxrjun-01's reach 49. aisim
  follows the latter. gcp-a3ultra is also the only InfiniBand or RoCE site with a small all-gather, so without it
  the fit cannot learn a ring's latency.
- No log has small sizes on more than two servers, a small all-to-all between servers, or a broadcast, reduce, gather,
  scatter or sendrecv. Those times follow the model's form, untested.
- The logs are from the READMEs and examples of NVIDIA/dgxc-benchmarking, NVIDIA/deepops, aws-samples, google/dranet,
  GoogleCloudPlatform/cluster-toolkit, dstackai/dstack and xxrjun/nccl-tests-cluster."""


def _plot(view: Any, logs: list[Log], shipped: Times, held_out: Times) -> None:
    longest = {
        log.site: log
        for log in sorted(logs, key=lambda log: (log.ranks_per_server, len(log.rows), log.collective == "all_reduce"))
    }
    for number, log in enumerate(sorted(longest.values(), key=lambda log: (not log.is_rdma, log.site))):
        plot = view.addPlot(row=number // _COLUMNS, col=number % _COLUMNS)
        shape = f"{log.servers} × {log.ranks_per_server} {log.system.partition('_')[0].upper()}"
        plot.setTitle(f"{log.site}: {log.collective}, {shape}, {_NETWORKS[log.transport]}", color="#222", size="9pt")
        label_axes(plot, "size", "time")
        plot.setLogMode(y=True)
        plot.getAxis("bottom").setTicks([[(power, format_bytes(2**power)) for power in range(4, 35, 6)], []])
        plot.getAxis("left").setTicks([[(power, format_time(10**power)) for power in range(4, 9)], []])
        plot.setRange(xRange=(2, 36), yRange=(4, 8.2))
        if number == 0:
            plot.addLegend(labelTextColor="#222", offset=(20, 10))
        powers, measured_ns = [row.nbytes.bit_length() - 1 for row in log.rows], [row.time_ns for row in log.rows]
        for name, times_ns, style in (
            ("site left out", held_out[log], {"pen": {"color": "#e08214", "width": 2}}),
            ("as shipped", shipped[log], {"pen": {"color": "#2166ac", "width": 2}}),
            ("measured", measured_ns, {"pen": None, "symbol": "o", "symbolSize": 5, "symbolBrush": "#222"}),
        ):
            plot.plot(powers, times_ns, name=name, antialias=True, **style)
