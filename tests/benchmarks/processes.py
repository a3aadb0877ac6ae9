"""Timing whole processes. Linux only."""

import compileall
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

AISIM = [sys.executable, "-m", "aisim_gui"]


def as_installed():
    """With bytecode, as an install has. Says which kernel is timed."""
    compileall.compile_dir(Path(__file__).resolve().parents[2] / "aisim_gui", quiet=1)
    subprocess.run([*AISIM, "--version"], check=True)


def timed(command, output=Path(os.devnull), cpu=False):
    """Seconds elapsed or of CPU time, peak megabytes, and what it wrote to standard error."""
    with output.open("w") as file:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=file, stderr=subprocess.PIPE, text=True)
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(errors)
    seconds = usage.ru_utime + usage.ru_stime if cpu else time.perf_counter() - began
    return seconds, usage.ru_maxrss * 1024 / 1e6, errors


def in_turns(repeats, *commands):
    """The median seconds and megabytes of each."""
    rounds = [[timed(command)[:2] for command in commands] for _ in range(repeats)]
    return [[*map(statistics.median, zip(*runs, strict=True))] for runs in zip(*rounds, strict=True)]
