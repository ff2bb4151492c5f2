"""A running bus with a queue, and the loads on it. Between them, its delivery is paused."""

import json
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import nginx, payloads
from ..client import HEADERS, Request, fetch, post
from ..load import Script, run_script
from ..process import Process, free_port, until
from ..proxies.wsmb import Wsmb
from ..rig import BenchError, Rig
from .results import Pace

CONCURRENCY = 64
_KEY_MARK = "@ORDKEY@"
"""accept.lua puts an order key of the same length in its place."""
_BODY = payloads.make(1).body.decode().replace(payloads.ROUTING_KEY, _KEY_MARK)


@dataclass(frozen=True)
class Bus:
    rig: Rig
    process: Process
    port: int
    admin: int
    token: str

    def accept(self, seconds: int, keys: range, most: int = sys.maxsize) -> tuple[Pace, int]:
        """Like `load`, and checks that all are stored."""
        before = self.messages()
        pace, count = self.load(seconds, keys, most)
        self.expect_change(before, count)
        return pace, count

    def load(self, seconds: int, keys: range, most: int = sys.maxsize) -> tuple[Pace, int]:
        """Also gives how many were accepted. Those in flight at the end come on top of `most`."""
        script = Script("accept.lua", HEADERS, [_BODY, *map(str, (most, keys.start, len(keys)))])
        figures, count = run_script(self.rig, self.process, self.port, script, seconds)
        rate, cpu = figures.messages_per_second, figures.cpu_us_per_message
        return Pace(rate, cpu, figures.resident_mb), count

    def drain(self, count: int) -> Pace:
        before, arrivals = self.messages(), nginx.Arrivals(self.rig)
        self.call("POST", "resume")
        # The clock starts with delivery, which may wait a moment for a timer.
        until("delivery starts", lambda: arrivals.count() > 0)
        started, cpu_before, peak = time.monotonic(), self.process.cpu_seconds(), 0.0

        def done() -> bool:
            nonlocal peak
            peak = max(peak, self.process.resident_mb())
            return arrivals.count() >= count

        early = arrivals.count()
        until(f"{count} messages are delivered", done)
        drained = max(arrivals.count() - early, 1)
        elapsed, cpu = time.monotonic() - started, self.process.cpu_seconds() - cpu_before
        self.call("POST", "pause")
        self.wait_until_quiet()
        self.expect_change(before, -arrivals.count())
        return Pace(drained / elapsed, cpu / drained * 1e6, peak)

    def hold(self, keys: range) -> None:
        """Gives each key a dead letter for a head."""
        for key in keys:
            headers = HEADERS | {"Idempotency-Key": f"head-{key}", nginx.REFUSE_HEADER: "yes"}
            reply = post(
                self.port, Request(_BODY.replace(_KEY_MARK, f"{key:08}").encode(), headers)
            )
            if reply.status != 202:
                raise BenchError(f"expected 202, but got {reply.status}: {reply.body[:500]!r}")
        self.call("POST", "resume")
        until("the heads are dead", lambda: self.messages()["dead"] == len(keys))
        self.call("POST", "pause")

    def wait_until_quiet(self) -> None:
        """The store tidies up half a second after its last change, on the core that all share."""

        def quiet() -> bool:
            before = self.process.cpu_seconds()
            time.sleep(0.7)
            return self.process.cpu_seconds() - before < 0.1 and not self.messages()["sending"]

        until("the bus is quiet", quiet)

    def messages(self) -> Counter[str]:
        """Those that are not resolved, by state."""
        queues = self.call("GET", "summary")["queues"]
        return sum((Counter(queue["messages"]) for queue in queues), Counter())

    def call(self, method: str, resource: str) -> Any:
        return self.api(method, f"queue/{resource}")

    def api(self, method: str, resource: str, body: object = None) -> Any:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        content = b"" if body is None else json.dumps(body).encode()
        return json.loads(fetch(self.admin, method, f"/api/{resource}", headers, content))

    def expect_change(self, before: Counter[str], pending: int) -> None:
        expected = before.copy()
        expected["pending"] += pending
        if (found := self.messages()) != expected:
            raise BenchError(f"the store should hold {dict(expected)}, but holds {dict(found)}")


@contextmanager
def new_store(rig: Rig, name: str) -> Iterator[Path]:
    store = rig.folder(f"wsmb-{name}") / "store"
    try:
        yield store
    finally:
        shutil.rmtree(store, ignore_errors=True)


@contextmanager
def bus_with(
    rig: Rig, name: str, keys: Mapping[str, object], on_all_cores: bool = False, port: int = 0
) -> Iterator[Bus]:
    """With an empty store. wrk calls the service `broker`."""
    port, admin, rig = port or free_port(), free_port(), replace(rig, connections=CONCURRENCY)
    wsmb = Wsmb(on_all_cores)
    with new_store(rig, name) as store, wsmb.run_with(rig, store, keys, port, admin) as process:
        yield Bus(rig, process, port, admin, (store / "admin-token").read_text().strip())


@contextmanager
def running(
    rig: Rig,
    store: Path,
    ordered: bool,
    database: str = "",
    changes: Mapping[str, object] = {},
    settings: Mapping[str, object] = {},
) -> Iterator[Bus]:
    """With the URL of a `database`, `store` only says where the configuration goes."""
    order = {"order": {"key": "/soap:Envelope/soap:Header/r:routing"}} if ordered else {}
    service: dict[str, object] = {
        "to": {"url": f"{rig.back_end}/default", "concurrency": CONCURRENCY},
        "reliability": {"dedupe": {}, "queue": {"wait": "0s", "max_bytes": "100GiB"}} | order,
        **changes,
    }
    port, admin = free_port(), free_port()
    top = {"store": database or str(store), **settings}
    with Wsmb().run(rig, store, service, port, admin, top) as process:
        folder = store.parent / "wsmb-data" if database else store
        bus = Bus(rig, process, port, admin, (folder / "admin-token").read_text().strip())
        bus.call("POST", "pause")
        yield bus
