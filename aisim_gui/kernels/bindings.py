"""The table that binds (operator, dtypes, backend) to a kernel."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, get_args

import numpy as np

from aisim_gui.kernels import cpu, gpu
from aisim_gui.kernels.formats import DTYPE_OF, rounded
from aisim_gui.kernels.gpu_device import SHADERS
from aisim_gui.kernels.references import Array
from aisim_gui.spec.core.errors import InputError, Problem, suggestion
from aisim_gui.spec.mapping import Reduction

# (dtype of the inputs, dtype of the arithmetic and the result)
Dtypes = tuple[str, str]

BACKENDS = ("cpu", "wgpu")
REDUCTIONS: tuple[Reduction, ...] = get_args(Reduction)
FLOAT32: Dtypes = ("float32", "float32")
_ARRAY_OPERATORS = ("matmul", "rms_norm", "softmax", "rope")


@dataclass(frozen=True)
class Binding:
    """One kernel: the function, and any shaders, that run an operator on a backend."""

    operator: str
    dtypes: Dtypes
    backend: str
    function: Callable[..., Any]
    shaders: tuple[str, ...] = ()

    @property
    def kernel_ref(self) -> str:
        return f"{self.backend}.{self.operator}"

    @property
    def source(self) -> str:
        return ", ".join((f"{self.function.__module__}.{self.function.__name__}", *self.shaders))

    @cached_property
    def revision_hash(self) -> str:
        """A hash of the function's whole module and of its shaders. A change makes ledger records stale."""
        module = inspect.getmodule(self.function)
        texts = (
            inspect.getsource(module or self.function),
            *((SHADERS / name).read_text(encoding="utf-8") for name in self.shaders),
        )
        return hashlib.sha256("\0".join((self.function.__name__, *self.dtypes, *texts)).encode()).hexdigest()[:16]

    def __call__(self, *inputs: Array) -> Any:
        """Run the kernel on float32 inputs, rounded to its input dtype. RoPE's cos and sin tables are not rounded."""
        if self.dtypes != FLOAT32:
            narrowed = 1 if self.operator == "rope" else len(inputs)
            inputs = (
                *(rounded(each, self.dtypes[0]).astype(np.float32) for each in inputs[:narrowed]),
                *inputs[narrowed:],
            )
        return self.function(*inputs)


def bind(operator: str, dtypes: Dtypes, backend: str) -> Binding:
    try:
        return BINDINGS[operator, dtypes, backend]
    except KeyError:
        cause = f"no kernel is bound to operator {operator}, dtypes {' → '.join(dtypes)}, backend {backend}"
        if operator not in (operators := dict.fromkeys(each.operator for each in BINDINGS.values())):
            cause += suggestion(operator, operators)
        raise InputError(Problem("", 0, "", cause)) from None


def _of_backend(backend: str, module: ModuleType) -> Iterator[Binding]:
    for operator in (*_ARRAY_OPERATORS, *REDUCTIONS):
        name, stem = (f"reduce_{operator}", "reduce") if operator in REDUCTIONS else (operator, operator)
        shaders = tuple(sorted(path.name for path in SHADERS.glob(f"{stem}*.wgsl"))) if backend == "wgpu" else ()
        # Only the CPU backend supports the narrow formats.
        for dtype in DTYPE_OF.values() if backend == "cpu" and operator in _ARRAY_OPERATORS else FLOAT32[:1]:
            yield Binding(operator, (dtype, "float32"), backend, getattr(module, name), shaders)


BINDINGS = {
    (each.operator, each.dtypes, each.backend): each for each in (*_of_backend("cpu", cpu), *_of_backend("wgpu", gpu))
}
