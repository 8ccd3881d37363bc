"""Loops that no library does for us. Each is one plain function: interpreted on little work, compiled on much.

Both ways must give the same answer, so a kernel neither overflows an integer nor does float32 arithmetic.
"""

import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

INTERPRETED_STEPS = 200_000  # about as long as loading numba takes

_lock = threading.Lock()
_unregistered_helpers: list[Callable[..., Any]] = []
_compiled: dict[Callable[..., Any], Callable[..., Any]] = {}


def kernel_helper(function: Function) -> Function:
    """Mark a function that kernels call."""
    _unregistered_helpers.append(function)
    return function


def kernel(function: Function, steps: int) -> Function:
    """The quickest way to run `function` through about `steps` turns of its inner loops."""
    if steps <= INTERPRETED_STEPS and function not in _compiled:
        return function
    with _lock:
        if function not in _compiled:
            import numba.extending

            while _unregistered_helpers:
                numba.extending.register_jitable(_unregistered_helpers.pop())
            _compiled[function] = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
        return cast(Function, _compiled[function])
