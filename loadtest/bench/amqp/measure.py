"""The scenario `amqp`."""

import json
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from .. import nginx
from ..client import Request, post
from ..command import progress
from ..load import Load
from ..options import Options
from ..payloads import Payload
from ..process import output_of, pinned, until
from ..proxies.wsmb import Wsmb
from ..queue.bus import CONCURRENCY, Bus, bus_with
from ..rig import BenchError, Rig
from .broker import Broker, private_broker
from .meter import PAYLOADS, Meter, post_many, run
from .results import Cost, Row

_QUEUE = "orders"
_BARE, _PUBLISH = "bare lapin publisher", "HTTP to AMQP"
_STORED, _IDEMPOTENT = "AMQP to HTTP, stored", "AMQP to HTTP, idempotent"
_REQUEST_REPLY = "HTTP to AMQP to HTTP, and back"


def measure_amqp(rig: Rig, options: Options) -> list[Row]:
    publisher = Path(Wsmb().binary).parent / "examples" / "publish"
    if not publisher.exists():
        raise BenchError(f"{publisher} is missing; `make bench` builds it")
    # The broker has its core to itself, whoever publishes. So wrk shares the bus's.
    sending = replace(rig, load_core=rig.proxy_core)
    with private_broker(rig) as broker:
        calls = f"{broker.url}?queue=calls"
        one_way = {"broker": {"to": {"url": f"{broker.url}?queue={_QUEUE}", "one_way": True}}}
        both_legs = {"broker": {"to": calls}, "worker": _consumer(rig, calls, idempotent=True)}
        with (
            bus_with(sending, "amqp-one-way", {"services": one_way}) as sender,
            bus_with(sending, "amqp-request-reply", {"services": both_legs}) as caller,
        ):
            bench = _Bench(rig, broker, publisher, sender, caller, options.seconds)
            # This declares the queue, and warms the broker up.
            bench.drain(bench.publish(PAYLOADS[0])[1], idempotent=True)
            rounds = options.long_rounds
            return [row for payload in PAYLOADS for row in bench.take_turns(payload, rounds)]


def _consumer(rig: Rig, url: str, idempotent: bool) -> dict[str, object]:
    to = {"url": f"{rig.back_end}/default", "concurrency": CONCURRENCY, "idempotent": idempotent}
    return {"from": url, "to": to}


@dataclass(frozen=True)
class _Bench:
    rig: Rig
    broker: Broker
    publisher: Path
    sender: Bus
    caller: Bus
    seconds: int

    def take_turns(self, payload: Payload, rounds: int) -> list[Row]:
        progress(f"amqp: {payload.name}")
        costs: dict[str, list[Cost]] = defaultdict(list)
        for _ in range(rounds):
            for draining in (_STORED, _IDEMPOTENT):
                cost, count = self.publish_bare(payload)
                costs[_BARE].append(cost)
                self.drain(count, idempotent=True)
                cost, count = self.publish(payload)
                costs[_PUBLISH].append(cost)
                costs[draining].append(self.drain(count, idempotent=draining == _IDEMPOTENT))
            costs[_REQUEST_REPLY].append(self.call(payload))
        pairs = zip(costs[_PUBLISH], costs[_BARE], strict=True)
        to_bare = median(own.messages_per_second / bare.messages_per_second for own, bare in pairs)
        return [
            Row(work, payload.name, own, to_bare if work == _PUBLISH else None)
            for work, own in costs.items()
        ]

    def publish_bare(self, payload: Payload) -> tuple[Cost, int]:
        file = self.rig.folder("broker") / "body"
        file.write_bytes(payload.body)
        arguments = [self.broker.url, _QUEUE, str(file), str(CONCURRENCY), str(self.seconds)]
        meter = Meter(None, self.broker.process)
        totals = json.loads(output_of(pinned(self.rig.proxy_core, [self.publisher, *arguments])))
        return meter.cost(totals["messages"], totals["seconds"]), totals["messages"]

    def publish(self, payload: Payload) -> tuple[Cost, int]:
        meter = Meter(self.sender.process, self.broker.process)
        count, seconds = post_many(self.sender, payload.body, 202, self.seconds)
        return meter.cost(count, seconds), count

    def drain(self, count: int, idempotent: bool) -> Cost:
        """Empties the queue with a new bus, which proves that it held just `count` messages."""
        arrivals = nginx.Arrivals(self.rig)
        service = _consumer(self.rig, f"{self.broker.url}?queue={_QUEUE}", idempotent)
        with bus_with(self.rig, "amqp-consumer", {"services": {"worker": service}}) as bus:
            until("delivery starts", lambda: arrivals.count() > 0)
            meter, started = Meter(bus.process, self.broker.process), time.monotonic()
            early = arrivals.count()
            until(f"{count} messages are delivered", lambda: arrivals.count() >= count)
            cost = meter.cost(max(count - early, 1), time.monotonic() - started)
            until("the store is empty", lambda: not bus.messages())
        if (arrived := arrivals.count()) != count:
            raise BenchError(f"{count} messages were confirmed, but {arrived} were delivered")
        return cost

    def call(self, payload: Payload) -> Cost:
        bus, request = self.caller, Request(payload.body)
        reply = post(bus.port, request)
        if (reply.status, reply.body) != (200, payload.body):
            raise BenchError(f"expected an echo, but got {reply.status}: {reply.body[:500]!r}")
        meter = Meter(bus.process, self.broker.process)
        script = Load(bus.rig, bus.process, bus.port, request, reply).script()
        return meter.cost(*run(bus, script, self.seconds))
