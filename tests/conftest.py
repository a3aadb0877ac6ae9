import itertools
import multiprocessing
import os
import shutil
import sys
import tempfile
from types import SimpleNamespace

import pytest
import yaml

import aisim_gui
from aisim_gui.cli.entry import spare_unused_libraries
from aisim_gui.spec.core.gc_pause import collection_paused
from aisim_gui.workers.worker_process import PRELOADED_MODULES

# The slowest tests start first, so that no process is left to finish a long file alone.
SLOW_FIRST = ("tests/ui/test_random_use.py", "tests/test_installed.py", "tests/cli/test_fuzz.py", "tests/ui/")
RAM_DISK = "/dev/shm"

# Two senders share one link: 10 kB each over 100 GB/s, after a head of 10 ns. Alone that is 110 ns, together 210.
CHIP = """\
# Two senders and a memory.
params:
  wide:   400 GB/s   # from each sender
nodes:
  s: {kind: pe_dma, count: 2}
  r:   {kind: router}
  m:
    kind: hbm
    overhead_ns: 10  # the array
links:
  - {src: s*, dst: r, bw_gbs: $wide}
  - {src: r, dst: m, bw_gbs: 100}    # the narrow one
"""
WORK = "id,src,dst,nbytes\na,s0,m,10000\nb,s1,m,10000\n"


def pytest_configure():
    spare_unused_libraries()  # as the command does, and before numpy starts threads that would compete with xdist
    if "TMPDIR" not in os.environ and has_usable_ram_disk():
        # The tests write, sync and delete thousands of small files.
        os.environ["TMPDIR"] = tempfile.tempdir = RAM_DISK


def has_usable_ram_disk():
    """A container's RAM disk is often too small, or forbids loading the compiled modules of the installed wheel."""
    return (
        os.access(RAM_DISK, os.W_OK)
        and not os.statvfs(RAM_DISK).f_flag & os.ST_NOEXEC
        and shutil.disk_usage(RAM_DISK).free > 2**30
    )


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with collection_paused(for_good=True):  # the modules and the collected tests live until the end
        return (yield)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(prefix) for prefix in SLOW_FIRST])


@pytest.fixture
def files(tmp_path):
    def write(chip=CHIP, work=WORK):
        (tmp_path / "chip.yaml").write_bytes(chip.encode() if isinstance(chip, str) else chip)
        (tmp_path / "work.csv").write_text(work, encoding="utf-8")
        return str(tmp_path / "chip.yaml"), str(tmp_path / "work.csv")

    write.chip = CHIP
    return write


@pytest.fixture
def study(files):
    return aisim_gui.Study(*files())


@pytest.fixture(scope="session", autouse=True)
def _forked_workers(tmp_path_factory):
    """Fork each worker from a server that has already imported what a worker needs, which saves half a second.

    A forked worker has the environment variables of the server. The tests of the runner, and those that run the
    `aisim` command in a process of its own, still spawn their workers.
    """
    with pytest.MonkeyPatch.context() as patch:
        for name in ("CONFIG", "DATA", "STATE"):  # the server may start before `_own_settings` has run
            patch.setenv(f"XDG_{name}_HOME", f"{tmp_path_factory.getbasetemp()}/homes/{name.lower()}")
        if sys.platform == "linux":
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload(list(PRELOADED_MODULES))
            patch.setattr("aisim_gui.workers.runner.multiprocessing", SimpleNamespace(get_context=lambda _: context))
        yield


_home_numbers = itertools.count()


@pytest.fixture(autouse=True)
def _own_settings(tmp_path_factory, monkeypatch):
    """A test must neither read nor change the developer's settings, ledger or unsaved work."""
    base = tmp_path_factory.getbasetemp()
    monkeypatch.setenv("XDG_CONFIG_HOME", f"{base}/settings")
    for name in ("XDG_DATA_HOME", "XDG_STATE_HOME"):  # aisim creates these folders when it first writes there
        monkeypatch.setenv(name, f"{base}/homes/{next(_home_numbers)}")


@pytest.fixture
def paths(tmp_path):
    def write(chip, *transactions):
        (tmp_path / "chip.yaml").write_text(chip)
        (tmp_path / "work.yaml").write_text(yaml.safe_dump({"transactions": list(transactions)}))
        return str(tmp_path / "chip.yaml"), str(tmp_path / "work.yaml")

    return write
