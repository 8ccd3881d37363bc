"""Loops that no library does for us. Each is one plain function: interpreted on little work, compiled on much.

Both ways must give the same answer, so a kernel neither overflows an integer nor does float32 arithmetic.
"""

import threading
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar, cast

from dedupsql.progress import in_background

Function = TypeVar("Function", bound=Callable[..., Any])

INTERPRETED_STEPS = 1_000_000  # about as long as loading numba takes; once it is loaded, a kernel comes far cheaper
AHEAD = 8  # how many turns of a loop a prefetch should lead by

_lock = threading.Lock()
_in_use = threading.Event()  # whether numba is loaded, or on its way
_unregistered_helpers: list[Callable[..., Any]] = []
_steps_taken: Counter[Callable[..., Any]] = Counter()
_compiled: dict[Callable[..., Any], Callable[..., Any]] = {}


def kernel_helper(function: Function) -> Function:
    """Mark a function that kernels call."""
    _unregistered_helpers.append(function)
    return function


def prefetch(array: Any, index: int) -> None:
    """Tell the processor that a compiled kernel will soon read array[index], so that it need not wait for memory."""


@kernel_helper
def find(root: Any, node: int) -> int:
    """Union-find's search for the root of a set, halving the path as it goes."""
    while root[node] != node:
        root[node] = root[root[node]]
        node = root[node]
    return node


def kernel(function: Function, steps: int) -> Function:
    """The quickest way to run `function` through about `steps` turns of its inner loops."""
    _steps_taken[function] += steps
    if function not in _compiled and _steps_taken[function] <= INTERPRETED_STEPS // (100 if _in_use.is_set() else 1):
        return function
    _in_use.set()
    with _lock:
        if function not in _compiled:
            import numba.extending

            if not _compiled:
                _teach_numba_prefetch()
            while _unregistered_helpers:
                numba.extending.register_jitable(_unregistered_helpers.pop())
            _compiled[function] = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
        return cast(Function, _compiled[function])


def warm_up() -> None:
    """Start loading numba, which takes most of a second, while libraries work outside the interpreter lock."""
    if not _in_use.is_set():
        _in_use.set()
        in_background(lambda: kernel(_nothing, INTERPRETED_STEPS + 1)())


def _nothing() -> None:
    pass


def _teach_numba_prefetch() -> None:
    from llvmlite import ir
    from numba import extending, types
    from numba.core import cgutils

    @extending.type_callable(prefetch)
    def typed(context: Any) -> Any:
        return lambda array, index: types.none

    @extending.lower_builtin(prefetch, types.Array, types.Integer)
    def lowered(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        for_reading, into_every_cache, as_data = map(cgutils.int32_t, (0, 3, 1))
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, for_reading, into_every_cache, as_data])
        return context.get_dummy_value()
