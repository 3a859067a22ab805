"""Launches a kernel after checking each argument against its parameter list.

CuPy checks nothing: it passes a Python int as 64 bits, and ignores an array's type and strides.
"""

import functools
import math
import numbers
import operator
import re
from collections.abc import Mapping
from types import MappingProxyType, ModuleType
from typing import Any, NamedTuple, Self

import numpy as np
from numba.core.event import trigger_event
from numpy.typing import DTypeLike

from gpuclust.kernels.loader import COMMENT, OPTIONS, source

COMPILING = "gpuclust:nvrtc"  # the event that lasts while a kernel is built or loaded
MAX_BLOCKS = 2**31 - 1
MAX_THREADS = 1024

_DTYPES: dict[str, np.dtype] = {
    "float": np.dtype(np.float32),
    "double": np.dtype(np.float64),
    "int": np.dtype(np.int32),
    "unsigned": np.dtype(np.uint32),
    "u8": np.dtype(np.uint8),
    "u16": np.dtype(np.uint16),
    "i64": np.dtype(np.int64),
    "u64": np.dtype(np.uint64),
}
_C_TYPES = {dtype: name for name, dtype in _DTYPES.items()}
_NULL = np.uint64(0)
_QUALIFIER = re.compile(r"\b(?:const|__restrict__)\b")
_DECLARATION = re.compile(r"\s*(\w+)(?:\s*(\*)\s*|\s+)(\w+)\s*")


class _Parameter(NamedTuple):
    name: str
    dtype: np.dtype
    is_pointer: bool
    lowest: float
    highest: float


def c_type(dtype: DTypeLike) -> str:
    """Return the name by which kernels know `dtype`."""
    dtype = np.dtype(dtype)
    if dtype not in _C_TYPES:
        raise TypeError(f"kernels have no type for {dtype}")
    return _C_TYPES[dtype]


class Launch:
    """The kernel in ``<name>.cu`` on a 1-D grid, with arguments that are checked once.

    Arguments are found by their names in the kernel, in the last of the `groups` that has them.
    A pointer takes a C-contiguous CuPy array of exactly its type, or None for null. A scalar
    takes a number that its type can hold. Those that no group has are given with each call.

    The define SHARED_BYTES is the size of the dynamic shared memory, where a kernel uses it.
    """

    def __init__(
        self,
        name: str,
        blocks: int,
        threads: int,
        defines: Mapping[str, str | int],
        *groups: Mapping[str, Any],
    ) -> None:
        import cupy

        self.blocks, self._threads = operator.index(blocks), operator.index(threads)
        _check_grid(name, self.blocks, self._threads)
        self._name, self._array_type = name, cupy.ndarray
        self._device = cupy.cuda.runtime.getDevice()
        self._kernel, self.parameters = _prepared(cupy, name, self._device, tuple(defines.items()))
        known = {key: value for group in groups for key, value in group.items()}
        self._values = [
            self._checked(parameter, known[key]) if key in known else None
            for key, parameter in self.parameters.items()
        ]
        self._open = [
            (place, key, parameter)
            for place, (key, parameter) in enumerate(self.parameters.items())
            if key not in known
        ]

    def renamed(self, **names: str) -> Self:
        """Have some of the open parameters look for their arguments under other names."""
        self._open = [(place, names.get(key, key), each) for place, key, each in self._open]
        return self

    def __call__(self, arguments: Mapping[str, Any] = MappingProxyType({})) -> None:
        """Run on the current stream of the device that was current at first."""
        values = self._values.copy()
        for place, key, parameter in self._open:
            values[place] = self._checked(parameter, arguments[key])
        if self.blocks:
            self._kernel((self.blocks,), (self._threads,), tuple(values))

    def _checked(self, parameter: _Parameter, value: Any) -> Any:
        if parameter.is_pointer:
            return _pointer(self._name, parameter, value, self._array_type, self._device)
        return _scalar(self._name, parameter, value)


def bind(
    name: str, blocks: int, threads: int, defines: Mapping[str, str | int], **arguments: Any
) -> Launch:
    """Return a `Launch` that is given exactly the arguments that it takes."""
    prepared = Launch(name, blocks, threads, defines, arguments)
    names = prepared.parameters.keys()
    if arguments.keys() != names:
        missing, extra = sorted(names - arguments), sorted(arguments - names)
        raise TypeError(f"kernel {name}: missing arguments {missing}, unexpected arguments {extra}")
    return prepared


def launch(
    name: str, blocks: int, threads: int, defines: Mapping[str, str | int], **arguments: Any
) -> None:
    """Run a kernel once, on the current device and stream."""
    bind(name, blocks, threads, defines, **arguments)()


def _check_grid(name: str, blocks: int, threads: int) -> None:
    if not 0 <= blocks <= MAX_BLOCKS:
        raise ValueError(f"kernel {name}: a grid has 0 to {MAX_BLOCKS} blocks, not {blocks}")
    if not 1 <= threads <= MAX_THREADS:
        raise ValueError(f"kernel {name}: a block has 1 to {MAX_THREADS} threads, not {threads}")


@functools.lru_cache(maxsize=1024)
def _prepared(
    cupy: ModuleType, name: str, device: int, define_items: tuple[tuple[str, str | int], ...]
) -> tuple[Any, dict[str, _Parameter]]:
    """The limit on dynamic shared memory is set for one device, which is why that is in the key."""
    defines = dict(define_items)
    text = source(name, **defines)
    parameters = [_parameter(name, part, defines) for part in _declarations(name, text)]
    kernel = cupy.RawKernel(text, name, options=OPTIONS)
    with trigger_event(COMPILING):
        kernel.compile()
    if "#define SHARED_BYTES " in text:
        kernel.max_dynamic_shared_size_bytes = defines["SHARED_BYTES"]
        kernel = functools.partial(kernel, shared_mem=defines["SHARED_BYTES"])
    return kernel, {each.name: each for each in parameters}


def _declarations(name: str, text: str) -> list[str]:
    signature = rf"__global__\s+void\s[^{{;]*?\b{re.escape(name)}\s*\(([^)]*)\)"
    found = re.search(signature, COMMENT.sub(" ", text))
    if found is None:
        raise ValueError(f"{name}.cu has no kernel named {name}")
    return found[1].split(",") if found[1].strip() else []


def _parameter(kernel: str, declaration: str, defines: Mapping[str, str | int]) -> _Parameter:
    found = _DECLARATION.fullmatch(_QUALIFIER.sub(" ", declaration))
    dtype = _DTYPES.get(str(defines.get(found[1], found[1]))) if found else None
    if found is None or dtype is None:
        raise TypeError(
            f"kernel {kernel}: the type of `{declaration.strip()}` is not one of "
            f"{', '.join(_DTYPES)}, a define that names one, or a pointer to one"
        )
    return _Parameter(found[3], dtype, found[2] is not None, *_limits(dtype))


def _limits(dtype: np.dtype) -> tuple[float, float]:
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def _pointer(kernel: str, parameter: _Parameter, value: Any, array_type: type, device: int) -> Any:
    if value is None:
        return _NULL
    if not isinstance(value, array_type):
        raise TypeError(_refusal(kernel, parameter, f"be a CuPy array, not {type(value)}"))
    array: Any = value
    if array.dtype != parameter.dtype:
        raise TypeError(_refusal(kernel, parameter, f"hold {parameter.dtype}, not {array.dtype}"))
    if not array.flags.c_contiguous:
        raise ValueError(_refusal(kernel, parameter, "be C-contiguous"))
    if array.device.id != device:
        raise ValueError(
            _refusal(kernel, parameter, f"be on device {device}, not {array.device.id}")
        )
    return array


def _scalar(kernel: str, parameter: _Parameter, value: Any) -> np.generic:
    number: float
    if isinstance(value, (int, np.integer, np.bool_)):
        number = int(value)
    elif parameter.dtype.kind == "f" and isinstance(value, (float, numbers.Real)):
        number = float(value)
    else:
        raise TypeError(_refusal(kernel, parameter, f"be {parameter.dtype}, not {type(value)}"))
    # Infinity and NaN are values of either float type, and pass.
    if (number < parameter.lowest or number > parameter.highest) and abs(number) != math.inf:
        raise OverflowError(_refusal(kernel, parameter, f"fit {parameter.dtype}, but is {number}"))
    return parameter.dtype.type(number)


def _refusal(kernel: str, parameter: _Parameter, requirement: str) -> str:
    return f"kernel {kernel}: `{parameter.name}` must {requirement}"
