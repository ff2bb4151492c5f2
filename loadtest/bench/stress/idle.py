"""Connections that are open and silent: new ones, and ones that have each carried a request."""

import time
from contextlib import ExitStack, closing
from itertools import product

from .. import checks, payloads
from ..client import Connection, Request
from ..command import progress
from ..queue.bus import Bus, bus_with
from ..rig import Rig
from ..scenarios import with_contract
from .findings import CORES, Findings

_CONNECTIONS, _MOST_MB, _SETTLING_SECONDS = 10_000, 200, 2


def trial(rig: Rig) -> Findings:
    findings = Findings(
        f"{_CONNECTIONS:,} idle connections stay under {_MOST_MB} MB.",
        ["Each has carried", "Cores"],
        ["MB before", "MB", "KB a connection"],
    )
    for payload, cores in product([None, payloads.make(1), payloads.make(100)], CORES):
        carried = payload.name if payload else "nothing"
        progress(f"idle: after {carried}, cores: {cores}")
        keys = {"services": {"broker": with_contract(rig, {})}}
        with bus_with(rig, "idle", keys, CORES[cores]) as bus:
            before = bus.process.resident_mb()
            after, problem = _hold(bus, Request(payload.body) if payload else None)
        each = (after - before) * 1024 / _CONNECTIONS
        findings.add([carried, cores], [f"{mb:,.0f}" for mb in (before, after, each)], problem)
    return findings


def _hold(bus: Bus, request: Request | None) -> tuple[float, str | None]:
    with ExitStack() as stack:
        for _ in range(_CONNECTIONS):
            connection = stack.enter_context(closing(Connection(bus.port)))
            connection.http.connect()
            if request:
                checks.relays(connection.send, request)
        time.sleep(_SETTLING_SECONDS)
        resident = bus.process.resident_mb()
        if (held := bus.process.descriptors()) < _CONNECTIONS:
            return resident, f"the bus holds only {held:,} descriptors"
    return resident, f"idle connections took {resident:,.0f} MB" if resident > _MOST_MB else None
