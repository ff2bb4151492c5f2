"""A run, and its report."""

import argparse
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .. import nginx
from ..command import fail_on, progress
from ..proxies.wsmb import Wsmb
from ..queue.bus import CONCURRENCY
from ..rig import Rig
from ..set_up import set_up
from . import configurations, messages, stores
from .meter import Cost
from .results import FACTOR, Row, report
from .trial import Step, Trial


@dataclass(frozen=True)
class _Dimension:
    measure: Callable[[Trial], None]
    size: int
    unit: str


_DIMENSIONS = {
    "message": _Dimension(messages.message, 1024, "KB"),
    "parts": _Dimension(messages.parts, 1000, "parts"),
    "services": _Dimension(configurations.services, 200, "services"),
    "operations": _Dimension(configurations.operations, 200, "operations"),
    "offers": _Dimension(configurations.offers, 10_000, "offers"),
    "subscribers": _Dimension(stores.subscribers, 100, "subscribers"),
    "backlog": _Dimension(stores.backlog, 20_000, "stored"),
    "history": _Dimension(stores.history, 2000, "passages"),
    "instances": _Dimension(stores.instances, 1000, "instances"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures wsmb at a size N, and at 10 N.")
    parser.add_argument("dimension", nargs="*", help=f"of {', '.join(_DIMENSIONS)}; default: all")
    names = parser.parse_args().dimension or list(_DIMENSIONS)
    if unknown := [name for name in names if name not in _DIMENSIONS]:
        parser.error(f"unknown dimension {unknown[0]}; expected {', '.join(_DIMENSIONS)}")
    rows: list[Row] = []
    try:
        # Commands run in the folder of their configuration.
        os.environ["WSMB"] = os.path.abspath(Wsmb().binary)
        rig = set_up(CONCURRENCY)
        with nginx.back_end(rig):
            idle_mb = _idle_mb(rig)
            for name in names:
                rows.extend(_rows(rig, name, idle_mb))
    finally:
        print(report(rows))
    fail_on([f"{row.dimension}: {row.step.name} is too steep" for row in rows if not row.holds()])


def _idle_mb(rig: Rig) -> float:
    with Trial(rig, "idle", 1).running({"services": {"broker": {"to": rig.back_end}}}) as bus:
        return bus.process.resident_mb()


def _rows(rig: Rig, name: str, idle_mb: float) -> Iterator[Row]:
    dimension = _DIMENSIONS[name]
    small, large = (_costs(rig, name, dimension.size * factor) for factor in (1, FACTOR))
    for step in small:
        yield Row(f"{dimension.size:,} {dimension.unit}", step, (small[step], large[step]), idle_mb)


def _costs(rig: Rig, name: str, size: int) -> dict[Step, Cost]:
    progress(f"{name}: {size:,}")
    trial = Trial(rig, f"{name}-{size}", size)
    try:
        _DIMENSIONS[name].measure(trial)
    finally:
        shutil.rmtree(trial.folder / "store", ignore_errors=True)
    return trial.costs
