"""The scenarios `cluster` and `endurance`."""

import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import replace

from .. import nginx
from ..command import progress
from ..options import Options
from ..overload.back_end import fragile_back_end
from ..process import free_port, until
from ..queue.bus import CONCURRENCY, Bus, new_store, running
from ..queue.results import Pace, ratio
from ..rig import LOOPBACK, Rig
from .database import Database
from .results import Minute, Row

_KEYS = range(100_000)
_PER_NODE = 8
_SLOW_MS = (20, 100)
_SLOW_SECONDS = 6


def measure_rates(rig: Rig, database: Database, options: Options) -> list[Row]:
    rig, rows = replace(rig, connections=CONCURRENCY), []
    for case, ordered in [("unordered", False), ("ordered", True)]:
        progress(f"cluster: accepting and draining, {case}")
        paces: dict[tuple[Bus, str], list[Pace]] = defaultdict(list)
        costs: dict[tuple[Bus, str], list[float]] = defaultdict(list)
        with (
            new_store(rig, "beside-postgres") as folder,
            new_store(rig, "node") as own_folder,
            running(rig, folder, ordered) as sqlite,
            running(rig, own_folder, ordered, database.fresh("bench")) as postgres,
        ):
            for bus in [sqlite, postgres] * options.long_rounds:
                cpu = [database.cpu_seconds()]
                accepting, count = bus.accept(2 * options.seconds, _KEYS)
                cpu.append(database.cpu_seconds())
                draining = bus.drain(count)
                cpu.append(database.cpu_seconds())
                for step, (work, pace) in enumerate([("accept", accepting), ("drain", draining)]):
                    paces[bus, work].append(pace)
                    costs[bus, work].append((cpu[step + 1] - cpu[step]) / count * 1e6)
        for work in ("accept", "drain"):
            own = paces[postgres, work]
            rows.append(
                Row(case, work, own, costs[postgres, work], ratio(own, paces[sqlite, work]))
            )
    return rows


def measure_nodes(rig: Rig, database: Database) -> dict[int, list[float]]:
    """Messages per second from one, two and three nodes, by the back end's milliseconds."""
    return {ms: _add_nodes(rig, database, ms / 1000) for ms in _SLOW_MS}


def _add_nodes(rig: Rig, database: Database, work_seconds: float) -> list[float]:
    rig, port = replace(rig, connections=CONCURRENCY), free_port()
    service = {
        "to": f"http://{LOOPBACK}:{port}/",
        "reliability": {"dedupe": {}, "queue": {"wait": "0s", "concurrency_per_node": _PER_NODE}},
    }
    url, rates = database.fresh("bench"), []
    with ExitStack() as stack:
        stack.enter_context(fragile_back_end(rig, rig.load_core, port, work_seconds))
        for count in (1, 2, 3):
            progress(f"cluster: {count} before a slow back end")
            folder = stack.enter_context(new_store(rig, f"node-{count}"))
            bus = stack.enter_context(running(rig, folder, False, url, service))
            rates.append(_time_to_empty(bus, int(count * _PER_NODE * _SLOW_SECONDS / work_seconds)))
    return rates


def _time_to_empty(bus: Bus, most: int) -> float:
    _, count = bus.accept(60, _KEYS, most)
    started = time.monotonic()
    bus.call("POST", "resume")

    def is_empty() -> bool:
        time.sleep(0.05)
        return not bus.messages()

    until("all is delivered", is_empty)
    return count / (time.monotonic() - started)


def measure_endurance(rig: Rig, database: Database, minutes: int) -> list[Minute]:
    """Accepts as fast as it can, and for one more minute delivers too. Nothing is purged."""
    rig, results = replace(rig, connections=CONCURRENCY), []
    with (
        new_store(rig, "node") as folder,
        running(rig, folder, False, database.fresh("bench")) as bus,
    ):
        arrivals, accepted, delivered = nginx.Arrivals(rig), 0, 0
        for number in range(1, minutes + 2):
            bus.call("POST", "resume" if number > minutes else "pause")
            pace, count = bus.load(60, _KEYS)
            before, accepted, delivered = delivered, accepted + count, arrivals.count()
            backlog, size = accepted - delivered, database.size_mb("bench")
            rate = pace.messages_per_second
            results.append(Minute(rate, (delivered - before) / 60, backlog, size, pace.resident_mb))
            progress(f"endurance: minute {number}, {results[-1]}")
        bus.call("POST", "pause")
        bus.wait_until_quiet()
        bus.expect_change(Counter(), accepted - arrivals.count())
    return results
