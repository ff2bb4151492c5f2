"""The scenarios `queue` and `backlog`."""

import os
import signal
from collections import defaultdict
from dataclasses import replace

from .. import payloads
from ..client import Request, post
from ..command import progress
from ..load import Load
from ..options import Options
from ..process import free_port
from ..proxies.wsmb import Wsmb
from ..rig import BenchError, Rig
from ..scenarios import SCENARIOS
from .bus import Bus, new_store, running
from .results import Backlog, Pace, Row, ratio

_CONNECTIONS = 64
_MOST_FILLING_SECONDS = 600
_EMPTY, _FULL = "ordered, empty", "ordered, backlog"


def measure_queue(rig: Rig, options: Options) -> list[Row]:
    progress("queue: accepting and draining")
    rig = replace(rig, connections=_CONNECTIONS)
    with new_store(rig, "queue") as store, running(rig, store, ordered=False) as bus:
        return _take_turns(rig, {"unordered": bus}, range(1), options)


def measure_backlog(rig: Rig, options: Options) -> tuple[list[Row], Backlog]:
    rig = replace(rig, connections=_CONNECTIONS)
    keys = range(max(options.backlog // 10, 2))
    held = keys[: max(len(keys) // 100, 1)]
    with new_store(rig, "backlog") as store, new_store(rig, "no-backlog") as empty_store:
        progress(f"backlog: filling with {options.backlog:,} messages")
        with running(rig, store, ordered=True) as bus:
            bus.hold(held)
            filling, count = bus.accept(_MOST_FILLING_SECONDS, keys, options.backlog)
            os.kill(bus.process.pid, signal.SIGKILL)
        progress("backlog: restarting")
        with running(rig, store, ordered=True) as bus:
            after_kill = bus.process.seconds_to_ready
        with running(rig, store, ordered=True) as bus:
            if (found := bus.messages()) != {"pending": count, "dead": len(held)}:
                raise BenchError(f"of {count} messages, the restarts left {dict(found)}")
            bus.wait_until_quiet()
            backlog = Backlog(
                messages=count,
                keys=len(keys),
                held_keys=bus.call("GET", "summary")["held_keys"],
                filling=filling,
                store_mb=sum(file.stat().st_size for file in store.iterdir()) / 2**20,
                ready_after_kill_ms=after_kill * 1e3,
                ready_after_term_ms=bus.process.seconds_to_ready * 1e3,
                resident_after_restart_mb=bus.process.resident_mb(),
            )
            progress(f"{backlog.sentences()}\nbacklog: accepting and draining")
            with running(rig, empty_store, ordered=True) as empty:
                free = keys[len(held) :]
                return _take_turns(rig, {_EMPTY: empty, _FULL: bus}, free, options), backlog


def _take_turns(rig: Rig, buses: dict[str, Bus], keys: range, options: Options) -> list[Row]:
    rounds: dict[tuple[str, str], list[Pace]] = defaultdict(list)
    port, request = free_port(), Request(payloads.make(1).body)
    with Wsmb().serve(rig, SCENARIOS["direct"], port) as process:
        SCENARIOS["direct"].check(lambda request: post(port, request), request)
        direct = Load(rig, process, port, request, post(port, request))
        for _ in range(options.long_rounds):
            figures = direct.run(options.seconds)
            pace = Pace(
                figures.messages_per_second, figures.cpu_us_per_message, figures.resident_mb
            )
            rounds["none", "direct"].append(pace)
            for case, bus in buses.items():
                pace, count = bus.accept(2 * options.seconds, keys)
                rounds[case, "accept"].append(pace)
                rounds[case, "drain"].append(bus.drain(count))
    return [
        Row(
            case,
            work,
            paces,
            to_direct=ratio(paces, rounds["none", "direct"]),
            to_empty=ratio(paces, rounds[_EMPTY, work]) if case == _FULL else None,
        )
        for (case, work), paces in rounds.items()
    ]
