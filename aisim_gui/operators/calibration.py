"""The collective parameters of a system, read from its calibration file or fitted to its NCCL table."""

from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from aisim_gui.engine.collective_fit import calibrate
from aisim_gui.fabric.system_topology import system_topology
from aisim_gui.operators.tables.catalog import collectives_table
from aisim_gui.operators.tables.measured import MeasuredTables
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.operators import Collective, Nccl
from aisim_gui.spec.system import System
from aisim_gui.spec.topology.calibration import CollectiveCalibration, load_calibration
from aisim_gui.spec.topology.collectives import Timing

NS_PER_MS = 1e6
# Fitting a larger group takes seconds, so such a group uses the parameters of the nearest fitted size.
_MAX_GPUS_FITTED = 256
_MAX_CACHED_FITS = 256

_fits: dict[object, tuple[CollectiveCalibration, ...]] = {}


def calibration_of(system: System) -> tuple[CollectiveCalibration, ...]:
    """Load the system's calibration file, or else fit its NCCL table.

    The result is empty if the system has neither. Raises InputError for a damaged file.
    """
    if path := system.calibration_file:
        return load_calibration(path)
    return fitted_to(MeasuredTables(system.measured_on, collectives_table(system)), may_borrow=True)


def fitted_to(tables: MeasuredTables, may_borrow: bool) -> tuple[CollectiveCalibration, ...]:
    """Fit collective parameters to the NCCL rows, on the system where the rows were measured.

    With `may_borrow`, a collective type without rows is fitted to times estimated from a type that has rows.
    """
    return tuple(
        calibration.model_copy(update={"borrowed": True}) if is_borrowed else calibration
        for collective, gpus, rows, is_borrowed in _size_sweeps(tables)
        if may_borrow or not is_borrowed
        for calibration in _fit(tables.system, collective, gpus, rows)
    )


def _size_sweeps(tables: MeasuredTables) -> Iterator[tuple[Collective, int, tuple[Timing, ...], bool]]:
    """Yield (collective, GPUs, time at each message size, whether those times are borrowed) for each group size."""
    slices = tables.nccl_slices()
    for collective in get_args(Collective) if slices else ():
        own = slices.get((collective, "half"))
        grid = own or next(iter(slices.values()))
        groups: dict[int, dict[int, float]] = {}
        for (gpus, elements), latency_ms in zip(grid.axes.T.tolist(), grid.latency_ms.tolist(), strict=True):
            if 1 < gpus <= _MAX_GPUS_FITTED and elements:
                groups.setdefault(gpus, {})[elements] = latency_ms
        for gpus, times_ms in groups.items():
            # Fitting a line needs two sizes, so a lone size gets a second at twice the elements.
            sizes = [*times_ms, *(2 * elements for elements in times_ms if len(times_ms) == 1)]
            rows = []
            for elements in sizes:
                operator = Nccl(collective=collective, gpus=gpus, elements=elements)
                if own and elements in times_ms:
                    rows.append(Timing(round(operator.buffer_bytes), times_ms[elements] * NS_PER_MS))
                elif cost := tables.own_slice(operator) or tables.similar_slice(operator):
                    rows.append(Timing(round(operator.buffer_bytes), cost.latency_ms * NS_PER_MS))
            yield collective, gpus, tuple(rows), own is None


def _fit(
    system: System, collective: Collective, gpus: int, rows: tuple[Timing, ...]
) -> tuple[CollectiveCalibration, ...]:
    key = collective, gpus, rows, system.gpu.sm_version, *system.rates.values()
    if key not in _fits:
        if len(_fits) >= _MAX_CACHED_FITS:
            _fits.clear()
        calibration: tuple[CollectiveCalibration, ...] = ()
        with suppress(InputError):  # if the fit fails, the nearest fitted group size is used instead
            calibration = calibrate(system_topology(system, gpus, ()), collective, gpus, rows, system.name).calibrations
        _fits[key] = calibration
    return _fits[key]
