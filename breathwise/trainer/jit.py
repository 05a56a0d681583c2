"""The numba decorators that the learners' kernels use. They keep the function's signature for mypy.

Compiled code cannot allocate: it is handed its arrays. That spares it reference counting, which is slow both
to run and to compile. numba renews a cached kernel only when the kernel's own file changes, so after editing
a function that it calls in another file, delete the `__pycache__` folder beside the kernel.
The cache is found by the kernel's name and line, and holds its argument types by name. So after renaming such
a type, see that the kernel's line has moved too, or an upgraded install fails on its old cache.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. The compiled code releases the GIL."""
    return cast("Function", njit(cache=True, nogil=True, **_OPTIONS)(function))


def subkernel(function: Function) -> Function:
    """Compile a part of a kernel, which is cached with the kernel."""
    return cast("Function", njit(**_OPTIONS)(function))
