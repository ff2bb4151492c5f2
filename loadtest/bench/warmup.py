"""Loads a proxy until its cost per message is steady."""

import os
import time
from collections.abc import Sequence
from statistics import geometric_mean

from .load import Load

_COMPILER_QUIET = 0.03
"""The share of a core below which the compiler counts as finished."""
_STILL_FALLING = 0.95
_STEADY_PASSES = 2


def warm_up(loads: Sequence[Load], compiler_threads: str | None, limit_seconds: int) -> bool:
    """Passes over one proxy's loads in turn, and says whether it became steady in time."""
    if compiler_threads is None:
        for load in loads:
            load.run(1)
        return True
    rig, proxy = loads[0].rig, loads[0].proxy
    compilers = proxy.threads_named(compiler_threads)
    # Sharing one core with the load would starve the compiler and drag the warm-up out.
    _pin(compilers, {rig.proxy_core, rig.load_core})
    try:
        return _until_steady(loads, compilers, time.monotonic() + limit_seconds)
    finally:
        _pin(compilers, {rig.proxy_core})


def _until_steady(loads: Sequence[Load], compilers: list[int], deadline: float) -> bool:
    def compiling() -> float:
        return sum(map(loads[0].proxy.thread_cpu_seconds, compilers))

    lowest = float("inf")
    steady_passes = 0
    while steady_passes < _STEADY_PASSES and time.monotonic() < deadline:
        before = compiling()
        cost = geometric_mean(load.run(1).cpu_us_per_message for load in loads)
        # The cost alone could not tell a finished compiler from a machine that is slowing down.
        quiet = compiling() - before < _COMPILER_QUIET * len(loads)
        steady_passes = steady_passes + 1 if quiet and cost > lowest * _STILL_FALLING else 0
        lowest = min(cost, lowest)
    return steady_passes == _STEADY_PASSES


def _pin(threads: list[int], cores: set[int]) -> None:
    for thread in threads:
        os.sched_setaffinity(thread, cores)
