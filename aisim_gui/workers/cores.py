"""How many cores this process may use, which on a shared host is fewer than the host has."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Return the smallest of the CPU affinity (taskset), a Slurm allocation and a container's CPU quota."""
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    slurm = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    return max(min([affinity, int(slurm) if slurm.isdecimal() else affinity, *_quotas()]), 1)


def _quotas() -> Iterator[int]:
    """Yield the CPU quotas of this process's cgroups and their parents, for cgroup versions 1 and 2."""
    with suppress(OSError, ValueError):
        for line in _OWN_CGROUPS.read_text(encoding="utf-8").splitlines():
            _, controllers, name = line.split(":", 2)
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            group = Path(name.lstrip("/"))
            for folder in (_CGROUP_ROOT / controllers / each for each in (group, *group.parents)):
                with suppress(OSError, ValueError):  # no such file, or "max"
                    quota_us, period_us = map(int, b" ".join((folder / file).read_bytes() for file in files).split())
                    if quota_us > 0:
                        yield math.ceil(quota_us / period_us)
