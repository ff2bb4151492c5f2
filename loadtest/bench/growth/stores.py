"""The dimensions of a store: subscribers, a backlog, a history and instances of a procedure."""

import time
from dataclasses import replace

from .. import checks, nginx, payloads
from ..amqp.held import XML, operation, send
from ..amqp.meter import post_many
from ..client import HEADERS, Request, post
from ..load import Script, run_script
from ..process import until
from ..queue.bus import CONCURRENCY, Bus
from ..rig import BenchError
from .trial import Trial

_NEWS = 20
_HISTORY_BATCH = 2000
_FILL_SECONDS = 120
_BODY = payloads.make(1).body


def subscribers(trial: Trial) -> None:
    size, sink = trial.size, f"{trial.rig.back_end}/sink/"
    keys = {
        "topics": {"news": {"callbacks": sink}},
        "services": {"broker": {"serves": "topic:news"}},
    }
    with trial.running(keys) as bus:
        with trial.step(bus.process, "subscribe all"):
            for number in range(size):
                _call(bus, operation("subscribe", f"<w:address>{sink}{number}</w:address>"))
        bus.call("POST", "pause")
        with trial.step(bus.process, f"store {_NEWS} messages for all"):
            for _ in range(_NEWS):
                _call(bus, send("<story/>"))
        with trial.step(bus.process, "wait for two seconds"):
            time.sleep(2)
        trial.reload(bus)
        trial.get(bus, "/metrics", (f"}} {_NEWS * size}\n", 1))
        trial.command(bus, "queue summary", ("paused", 1))
        trial.command(bus, "queue subscriptions", (sink, size))
        trial.command(bus, "queue list", ("pending", _NEWS * size))
    with trial.running(keys, "start") as bus:
        _deliver(trial, bus, "push them", _NEWS * size)
        until("all are delivered", lambda: not bus.messages())


def backlog(trial: Trial) -> None:
    """The back end refuses every message, so all end as dead letters."""
    size, to = trial.size, {"url": trial.rig.back_end, "concurrency": CONCURRENCY}
    reliability = {"dedupe": {}, "queue": {"wait": "0s"}}
    keys = {"services": {"broker": {"to": to, "reliability": reliability}}}
    with trial.running(keys) as bus:
        bus.call("POST", "pause")
        body = _BODY.decode().replace(payloads.ROUTING_KEY, "@ORDKEY@")
        headers = HEADERS | {nginx.REFUSE_HEADER: "yes"}
        script = Script("accept.lua", headers, [body, str(size), "0", "1"])
        with trial.step(bus.process, "accept a message", each=size):
            _, count = run_script(trial.rig, bus.process, bus.port, script, _FILL_SECONDS)
        if count < size or bus.messages() != {"pending": count}:
            raise BenchError(f"of {size} messages, the store has {dict(bus.messages())}")
    with trial.running(keys, "start") as bus:
        trial.reload(bus)
        _deliver(trial, bus, "attempt a message", count, each=count)
        until("all are dead", lambda: bus.messages() == {"dead": count})
        bus.call("POST", "pause")
        trial.get(bus, "/metrics", (f"}} {count}\n", 1))
        trial.get(bus, "/api/queue/summary", (f'"dead":{count}', 1))
        trial.get(bus, "/api/queue/messages?limit=50", ('"ref"', 50))
        trial.command(bus, "queue summary", (str(count), 1))
        trial.command(bus, "queue list", ("dead", count))
        trial.command(bus, "queue export", ("</m:buyStocks>", count))
        trial.command(bus, "queue retry", (f"{count} ", 1), changes=True)
        trial.command(bus, "queue drop --state pending", (f"{count} ", 1), changes=True)
        if left := bus.messages():
            raise BenchError(f"after the drop, the store has {dict(left)}")


def history(trial: Trial) -> None:
    """Only the oldest passage has what is searched for."""
    with trial.running(
        {"services": {"broker": {"to": trial.rig.back_end, "history": "1h"}}}
    ) as bus:
        reply = post(bus.port, checks.in_body(payloads.FIRST_SYMBOL, "RARE")(Request(_BODY)))
        checks.expect(reply.status == 200, "200", reply)
        with trial.step(bus.process, "keep a message", each=trial.size):
            # In one go, they would outrun the history, which then skips some.
            for _ in range(trial.size // _HISTORY_BATCH):
                few = replace(bus, rig=replace(bus.rig, connections=4))
                post_many(few, _BODY, 200, _FILL_SECONDS, _HISTORY_BATCH)
                bus.wait_until_quiet()
        trial.get(bus, "/api/history", ('"ref"', 1))
        trial.command(bus, f"history --limit {10**6}", ("success", trial.size))
        trial.command(bus, "history --text RARE", ("success", 1))
        trial.command(bus, "history --when //symbol='RARE'", ("success", 1))


def instances(trial: Trial) -> None:
    task = {"task": "only", "to": {"url": trial.rig.back_end, "concurrency": CONCURRENCY}}
    service = {"to": "procedure:order", "reliability": {"queue": {"wait": "0s"}}}
    with trial.running(
        {"procedures": {"order": {"steps": [task]}}, "services": {"broker": service}}
    ) as bus:
        bus.call("POST", "pause?service=procedure:order")
        with trial.step(bus.process, "start an instance", each=trial.size):
            count, _ = post_many(bus, _BODY, 202, _FILL_SECONDS, trial.size)
            bus.wait_until_quiet()
        trial.reload(bus)
        trial.get(bus, "/metrics", (f"}} {count}\n", 1))
        trial.get(bus, "/api/procedures/instances?limit=50", ('"instance"', 50))
        trial.command(bus, "procedures", (str(count), 1))
        trial.command(bus, "procedures list", ("order", count))
        _deliver(trial, bus, "complete an instance", count, each=count, only="procedure:order")


def _call(bus: Bus, request: str) -> None:
    reply = post(bus.port, Request(request.encode(), XML))
    checks.expect(reply.status == 200, "200", reply)


def _deliver(trial: Trial, bus: Bus, step: str, count: int, each: int = 0, only: str = "") -> None:
    """The back end does the counting, so that watching costs the bus nothing."""
    arrivals = nginx.Arrivals(trial.rig)
    with trial.step(bus.process, step, each):
        bus.call("POST", f"resume?service={only}" if only else "resume")
        until(f"{count} messages have arrived", lambda: arrivals.count() >= count)
