"""The latency of small messages, alone and beside a stream of very large transforms."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from statistics import quantiles

from .. import checks, nginx, payloads
from ..client import Connection, Request, post
from ..command import progress
from ..load import Load
from ..process import free_port
from ..queue.bus import Bus, bus_with
from ..rig import Rig
from ..scenarios import SCENARIOS, with_contract
from .findings import CORES, Findings

_MEGABYTES, _STREAMS = 30, 2
_SMALL = ["direct", "xslt"]
_PAUSE_SECONDS, _ALONE_SECONDS, _BESIDE_SECONDS = 0.005, 2, 8
_MOST_SHARE = 0.1
"""A small message that waited behind a large one would take about all of that one's time."""


def trial(rig: Rig) -> Findings:
    findings = Findings(
        f"Beside {_STREAMS} streams of {_MEGABYTES} MB transforms, no message of 1 KB takes"
        f" {_MOST_SHARE:.0%} of the CPU time of a large one.",
        ["Small ones", "Cores"],
        [f"{case} ms: p50, p99, most" for case in ("Alone", "Beside")] + ["Large ms", "Peak MB"],
    )
    services = {name: with_contract(rig, SCENARIOS[name].service(rig)) for name in _SMALL}
    # With a back end of their own, since echoing a large message would stall the small ones there.
    other = replace(rig, scratch=rig.folder("large"), back_end_port=free_port())
    services["broker"] = with_contract(other, SCENARIOS["xslt"].service(other))
    keys = {"services": services, "limits": {"in_flight": "4GiB"}}
    large = Request(payloads.make(_MEGABYTES * 1024).body)
    for cores, on_all_cores in CORES.items():
        with (
            nginx.back_end(other),
            bus_with(rig, "stall", keys, on_all_cores) as bus,
            ThreadPoolExecutor() as threads,
        ):
            stream = _checked(bus, large)
            for name in _SMALL:
                progress(f"stall: {name}, cores: {cores}")
                alone = _latencies(bus, name, threads.submit(time.sleep, _ALONE_SECONDS).done)
                streaming = threads.submit(stream.run, _BESIDE_SECONDS)
                beside = _latencies(bus, name, streaming.done)
                large_ms = streaming.result().cpu_us_per_message / 1e3
                figures = [f"{large_ms:,.0f}", f"{bus.process.peak_resident_mb():,.0f}"]
                stalled = max(beside) > _MOST_SHARE * large_ms
                problem = f"a small message took {max(beside):,.0f} ms" if stalled else None
                findings.add([name, cores], [_spread(alone), _spread(beside), *figures], problem)
    return findings


def _checked(bus: Bus, request: Request) -> Load:
    reply = post(bus.port, request)
    checks.transforms(lambda _: reply, request)
    return Load(replace(bus.rig, connections=_STREAMS), bus.process, bus.port, request, reply)


def _latencies(bus: Bus, name: str, is_over: Callable[[], bool]) -> list[float]:
    """Milliseconds from when each was due, so that a stall counts for all that it holds up."""
    request, latencies = Request(payloads.make(1).body, path=f"/{name}"), []
    with closing(Connection(bus.port)) as connection:
        SCENARIOS[name].check(connection.send, request)
        expected, due = connection.send(request), time.monotonic()
        while not is_over():
            due += _PAUSE_SECONDS
            time.sleep(max(due - time.monotonic(), 0))
            reply = connection.send(request)
            latencies.append((time.monotonic() - due) * 1e3)
            checks.expect(reply == expected, "the same reply as before", reply)
    return latencies


def _spread(latencies: list[float]) -> str:
    percentiles = quantiles(latencies, n=100, method="inclusive")
    return ", ".join(f"{ms:.1f}" for ms in (percentiles[49], percentiles[98], max(latencies)))
