"""A run, and its report."""

import asyncio

from .. import payloads
from ..command import progress
from ..process import free_port
from ..proxies.wsmb import Wsmb
from ..rig import OUTPUT, BenchError
from ..set_up import set_up
from ..table import table
from .back_end import fragile_back_end
from .crowd import REQUESTS_EACH, Result, send_crowd
from .plot import plot

_CLIENTS = [10, 50, 100, 200, 500, 1000, 2000]
_WORK_SECONDS = 0.02
_HEADINGS = ["Clients", "Requests", "Failed, direct", "Failed, wsmb", "Mean ms, wsmb"]


def main() -> None:
    series, rows = _measure(), []
    for direct, bus in zip(*series.values(), strict=True):
        counts = [bus.clients, bus.clients * REQUESTS_EACH, direct.failed, bus.failed, bus.mean_ms]
        rows.append([f"{count:,.0f}" for count in counts])
    print("\n".join(table(_HEADINGS, rows, labels=0)))
    (OUTPUT / "overload.svg").write_text(plot(series))
    progress(f"The plot is overload.svg in {OUTPUT}")
    if any(result.failed for result in series["Through wsmb"]):
        raise BenchError("requests through the bus have failed")


def _measure() -> dict[str, list[Result]]:
    wsmb, rig, port, body = Wsmb(), set_up(max(_CLIENTS)), free_port(), payloads.make(1).body
    to = {"url": rig.back_end, "concurrency": 64, "line": {"length": max(_CLIENTS)}}
    with (
        fragile_back_end(rig, rig.proxy_core, rig.back_end_port, _WORK_SECONDS),
        wsmb.run(rig, rig.folder("overload") / "store", {"to": to}, port, free_port()),
    ):
        return {
            name: [asyncio.run(send_crowd(target, clients, body)) for clients in _CLIENTS]
            for name, target in [("Direct", rig.back_end_port), ("Through wsmb", port)]
        }
