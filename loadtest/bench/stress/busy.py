"""Thousands of connections, each with a large request in flight at all times."""

from dataclasses import replace
from itertools import product

from .. import checks, payloads
from ..client import Request, post
from ..command import progress
from ..load import Load
from ..queue.bus import Bus, bus_with
from ..rig import BenchError, Rig
from ..scenarios import SCENARIOS, Service, with_contract
from .findings import CORES, Findings

_CONNECTIONS, _KILOBYTES, _SECONDS = 2560, 100, 12
_BUDGET_MB = 1024
"""The default of `limits.in_flight`."""


def trial(rig: Rig) -> Findings:
    findings = Findings(
        f"{_CONNECTIONS:,} connections at {_KILOBYTES} KB: no errors, within {_BUDGET_MB:,} MB.",
        ["Work", "Cores"],
        ["Messages/s", "p99 ms", "Peak MB"],
    )
    works = {"routed": SCENARIOS["route-body"].service(rig), "transformed": _transformed(rig)}
    for (work, service), cores in product(works.items(), CORES):
        progress(f"busy: {work}, cores: {cores}")
        keys = {"services": {"broker": with_contract(rig, service)}}
        with bus_with(rig, "busy", keys, CORES[cores]) as bus:
            load, problem = _checked(bus, work), None
            try:
                figures = load.run(_SECONDS)
                pace = [f"{figures.messages_per_second:,.0f}", f"{figures.p99_ms:,.0f}"]
            except BenchError as error:
                pace, problem = ["", ""], str(error)
            if (peak := bus.process.peak_resident_mb()) > _BUDGET_MB:
                problem = problem or f"{_CONNECTIONS:,} busy connections took {peak:,.0f} MB"
            findings.add([work, cores], [*pace, f"{peak:,.0f}"], problem)
    return findings


def _transformed(rig: Rig) -> Service:
    """Routed first, and then transformed both ways."""
    route, xslt = (SCENARIOS[name].service(rig) for name in ("route-body", "xslt"))
    return xslt | {"request": route["request"] + xslt["request"]}


def _checked(bus: Bus, work: str) -> Load:
    request = Request(payloads.make(_KILOBYTES).body)
    reply = post(bus.port, request)
    check = checks.relays if work == "routed" else checks.transforms
    check(lambda _: reply, request, "/matched")
    return Load(replace(bus.rig, connections=_CONNECTIONS), bus.process, bus.port, request, reply)
