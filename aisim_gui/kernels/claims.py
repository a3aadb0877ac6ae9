"""Verifying a kernel's two claims, its limits on absolute and relative error, and recording the results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import numpy as np

from aisim_gui import __version__
from aisim_gui.kernels import cpu
from aisim_gui.kernels.bindings import BACKENDS, FLOAT32, Binding, bind
from aisim_gui.kernels.cases import SHAPES, Shape, case_name, input_range, inputs_for
from aisim_gui.kernels.formats import unit_roundoff
from aisim_gui.kernels.gpu_device import gpu_device, has_gpu_device
from aisim_gui.kernels.ledger import CaseError, ClaimRecord, Evidence
from aisim_gui.kernels.references import Array, reference
from aisim_gui.spec.core.errors import InputError, Problem

# Default error limits in units of roundoff: (for float32 inputs, for narrower inputs). docs/kernel-lab.md derives them.
_ERROR_LIMITS = {"matmul": (2**13, 2**7), "rms_norm": (2**6, 2**3), "softmax": (2**6, 2**2), "rope": (2**4, 2**2)}
_METRICS = {"max_absolute": "|out - ref|", "max_relative": "|out - ref| / max(|ref|, 1)"}


@dataclass(frozen=True)
class Check:
    """A kernel with its error limits. It is compared with the kernel `against`, or else with the float64 reference."""

    kernel: Binding
    max_absolute: float
    max_relative: float
    against: Binding | None = None


def errors_of(output: object, expected: Array) -> tuple[float, float] | str:
    """Return the worst absolute and relative error, or a message saying why they cannot be computed."""
    values = np.asarray(output, dtype=np.float64)
    if values.shape != expected.shape:
        return f"the output has shape {values.shape} instead of {expected.shape}"
    if not (np.isfinite(values).all() and np.isfinite(expected).all()):
        return "the output or its reference has NaN or infinity"
    errors_abs = np.abs(values - expected)
    return float(errors_abs.max()), float((errors_abs / np.maximum(np.abs(expected), 1)).max())


def checks_for(
    operators: Sequence[str] = (),
    backends: Sequence[str] = (),
    dtype: str = "float32",
    max_absolute: float | None = None,
    max_relative: float | None = None,
) -> Iterator[Check]:
    """Yield the checks to run: by default, every operator on each available backend that supports the dtype.

    Raises InputError for an operator that has no kernel or no claim.
    """
    for backend in backends or (BACKENDS if dtype == FLOAT32[0] and has_gpu_device() else BACKENDS[:1]):
        for operator in operators or SHAPES:
            kernel = bind(operator, (dtype, "float32"), backend)
            if operator not in SHAPES:
                raise InputError(
                    Problem("", 0, operator, f"has no accuracy claim to verify; choose from {', '.join(SHAPES)}")
                )
            default_limit = _ERROR_LIMITS[operator][kernel.dtypes != FLOAT32] * unit_roundoff(dtype)
            absolute, relative = (default_limit if given is None else given for given in (max_absolute, max_relative))
            yield Check(kernel, absolute, relative)
            if (operator, backend) == ("rope", "wgpu"):
                yield Check(kernel, absolute, relative, against=bind(operator, kernel.dtypes, "cpu"))


def verify(
    check: Check, progress: Callable[[float], None] = lambda _: None, shapes: Sequence[Shape] = ()
) -> list[ClaimRecord]:
    """Run a check on every shape, and return one record for each of its two limits."""
    kernel, cases = check.kernel, []
    adapter = gpu_device().label if kernel.backend == "wgpu" else cpu.device_label()
    expected_of: Callable[..., Array] = check.against or partial(reference, kernel.operator)
    for done, shape in enumerate(shapes := shapes or SHAPES[kernel.operator]):
        progress(done / len(shapes))
        inputs = inputs_for(kernel.operator, shape)
        expected = np.asarray(expected_of(*inputs), dtype=np.float64)  # first, in case a kernel writes to its inputs
        found = errors_of(kernel(*inputs), expected)
        absolute, relative = (None, None) if isinstance(found, str) else found
        cases.append(
            CaseError(
                case=case_name(shape), abs=absolute, rel=relative, fault=found if isinstance(found, str) else None
            )
        )
    records = []
    for claim, errors in zip(_METRICS, ([each.abs for each in cases], [each.rel for each in cases]), strict=True):
        bound, worst = getattr(check, claim), None if None in errors else max(error or 0.0 for error in errors)
        evidence = Evidence(
            op=kernel.operator,
            bound=bound,
            measured_worst=worst,
            reference=f"{check.against.kernel_ref}@{check.against.revision_hash}" if check.against else "float64",
            metric=_METRICS[claim],
            input_range=input_range(kernel.operator),
            adapter=adapter,
            harness=f"aisim {__version__}, {kernel.source}",
            cases=tuple(cases),
        )
        records.append(
            ClaimRecord(
                kernel_ref=kernel.kernel_ref,
                backend=kernel.backend,
                dtypes=kernel.dtypes,
                kernel_revision_hash=kernel.revision_hash,
                claim=claim,
                result="pass" if worst is not None and worst <= bound else "fail",
                verified_at=datetime.now(UTC).isoformat(timespec="seconds"),
                evidence=evidence,
            )
        )
    return records
