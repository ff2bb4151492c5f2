"""The scenario `procedures`: the steps of the example, from each start to each outcome."""

import time
from dataclasses import replace
from typing import Any

from .. import nginx
from ..cluster.database import private_database
from ..command import progress
from ..options import Options
from ..process import until
from ..queue.bus import CONCURRENCY, Bus, new_store, running
from ..queue.results import Pace
from ..rig import BenchError, Rig
from .results import TASKS

_INSTANCES_PER_SECOND = 2000
"""A round has so many for each of `--seconds`."""


def measure_procedures(rig: Rig, options: Options) -> dict[str, list[Pace]]:
    rig, rounds = replace(rig, connections=CONCURRENCY), {}
    service, settings = {"to": "procedure:order"}, order_procedure(rig)
    with private_database(rig) as server:
        for name, url in [("SQLite", ""), ("PostgreSQL", server.fresh("bench"))]:
            progress(f"procedures: on {name}")
            with (
                new_store(rig, "procedures") as store,
                running(rig, store, False, url, service, settings) as bus,
            ):
                rounds[name] = [_round(bus, options.seconds) for _ in range(options.long_rounds)]
    return rounds


def order_procedure(rig: Rig) -> dict[str, Any]:
    url = f"{rig.back_end}/default"

    def task(name: str, to: object = None) -> dict[str, object]:
        return {
            "task": name,
            "to": to or {"url": url, "concurrency": CONCURRENCY},
            "request": f"<{name}><order>{{{{ $order }}}}</order></{name}>",
            "save": {name: "local-name(/*/*/*)"},
            "undo": f"<undo>{{{{ ${name} }}}}</undo>",
        }

    steps = [
        task("accept", {"url": "trader:Clerk", "concurrency": CONCURRENCY}),
        {"parallel": [task("accounting"), task("warehouse")]},
        *map(task, ["control", "ship", "archive"]),
    ]
    clerks = {name: {"type": "Clerk", "url": url} for name in ("first", "second")}
    return {
        "registry": {"types": {"Clerk": {}}, "offers": clerks},
        "procedures": {"order": {"input": {"order": "$id"}, "steps": steps}},
    }


def _completed(bus: Bus) -> int:
    return int(bus.api("GET", "procedures")["procedures"][0]["states"]["completed"])


def _round(bus: Bus, seconds: int) -> Pace:
    _, count = bus.accept(2 * seconds, range(1), seconds * _INSTANCES_PER_SECOND)
    goal, arrivals, peak = _completed(bus) + count, nginx.Arrivals(bus.rig), 0.0
    started, cpu_before = time.monotonic(), bus.process.cpu_seconds()
    bus.call("POST", "resume")

    def done() -> bool:
        nonlocal peak
        peak = max(peak, bus.process.resident_mb())
        return arrivals.count() >= TASKS * count and _completed(bus) >= goal

    until(f"{count} instances have completed", done)
    elapsed, cpu = time.monotonic() - started, bus.process.cpu_seconds() - cpu_before
    bus.call("POST", "pause")
    bus.wait_until_quiet()
    if (tasks := arrivals.count()) != TASKS * count or bus.messages():
        raise BenchError(f"{count} instances sent {tasks} tasks, and left {dict(bus.messages())}")
    return Pace(tasks / elapsed, cpu / tasks * 1e6, peak)
