"""The dimensions of a configuration: its services, a contract's operations, and offers."""

import json
from functools import partial

from .. import checks, payloads
from ..client import Request, post
from ..process import until
from ..queue.bus import Bus
from ..scenarios import registry
from . import contracts
from .trial import Trial

_OPERATIONS_EACH = 3
_SERVICES_TO_A_CASE = 20
_CHOICES = 2000


def services(trial: Trial) -> None:
    """Each has a file and a contract of its own, and a twin with a queue."""
    size, numbers = trial.size, range(trial.size // 2)
    _write_services(trial, "s")
    cases = {
        f"case {number}": _case(trial, f"s{number}", 0, number)
        for number in range(0, len(numbers), _SERVICES_TO_A_CASE // 2)
    }
    with trial.running({"include": "services/*.yaml", "tests": cases}, "start") as bus:
        trial.check()
        _send_to_each(trial, bus, [(f"s{number}", 0) for number in numbers])
        queued = [contracts.soap(f"sq{number}", 0) for number in numbers]
        bus.call("POST", "pause")
        for request in queued * 5:
            reply = post(bus.port, request)
            checks.expect(reply.status == 202, "202", reply)
        trial.reload(bus)
        _look_at(trial, bus, size)
        trial.get(bus, "/api/queue/summary", ('"paused"', len(queued)))
        trial.get(bus, "/api/queue/messages?limit=50", ('"ref"', 50))
        trial.command(bus, "queue list", ("pending", 5 * len(queued)))
        with trial.step(bus.process, "deliver five messages of each queue"):
            bus.call("POST", "resume")
            until("all are delivered", lambda: not bus.messages())
        _write_services(trial, "t")
        trial.reload(bus, "reload that renames all", "?force=true")
        _write_services(trial, "s")
    trial.offline("graph", ("validate", size))
    trial.offline("refine", ("applies", size))
    trial.offline("refine circuit-breaker s0", ("breaker:", 1))
    trial.offline("test", (f"{len(cases)} passed", 1))


def _write_services(trial: Trial, prefix: str) -> None:
    folder, wsdl = trial.folder / "services", contracts.wsdl(_OPERATIONS_EACH)
    folder.mkdir(exist_ok=True)
    queue = {"reliability": {"queue": {"wait": "0s"}, "order": {"key": "//id"}}}
    for number in range(trial.size // 2):
        to = f"{trial.rig.back_end}/{number}"
        for name, own in [(f"{number}", {}), (f"q{number}", queue)]:
            service = {"wsdl": f"{name}.wsdl", "rest": True, "request": "validate", "to": to} | own
            (folder / f"{name}.wsdl").write_text(wsdl)
            (folder / f"{name}.yaml").write_text(
                json.dumps({"services": {prefix + name: service}}, indent=2)
            )


def operations(trial: Trial) -> None:
    """Each has a destination of its own."""
    size, numbers = trial.size, range(trial.size)
    (trial.folder / "all.wsdl").write_text(contracts.wsdl(size))
    own = {f"op{number}": {"to": f"{trial.rig.back_end}/{number}"} for number in numbers}
    service = {"wsdl": "all.wsdl", "rest": True, "request": "validate", "operations": own}
    cases = {"one": _case(trial, "all", 7, 7)}
    with trial.running({"services": {"all": service}, "tests": cases}, "start") as bus:
        trial.check()
        _send_to_each(trial, bus, [("all", number) for number in numbers])
        trial.reload(bus)
        trial.get(bus, "/all?wsdl", ("soapAction", size), is_public=True)
        trial.get(bus, "/all/openapi.json", ("operationId", size), is_public=True)
        trial.get(bus, "/api/sample?service=all&operation=op7", ("op7", 2))
        _look_at(trial, bus, size)
    trial.offline("operations all.wsdl", ("op", size))
    trial.offline("sample all.wsdl op7", ("op7", 2))
    trial.offline("graph", (trial.rig.back_end, size))
    trial.offline("refine", ("applies", size))
    trial.offline("test", ("1 passed", 1))


def _case(trial: Trial, service: str, operation: int, destination: int) -> dict[str, object]:
    request = {"service": service, "sample": f"op{operation}"}
    return {"request": request, "expect": {"sent": {f"{trial.rig.back_end}/{destination}": 1}}}


def _send_to_each(trial: Trial, bus: Bus, calls: list[tuple[str, int]]) -> None:
    """The destination of each has its position in `calls` for a path."""
    for name, make in [("a message", contracts.soap), ("a message in JSON", contracts.in_json)]:
        with trial.step(bus.process, name, each=len(calls)):
            for number, call in enumerate(calls):
                checks.relays(partial(post, bus.port), make(*call), f"/{number}")


def _look_at(trial: Trial, bus: Bus, size: int) -> None:
    """What Prometheus and the console's overview, map and forms ask for."""
    trial.get(bus, "/metrics", ("wsmb_messages_total{", size))
    trial.get(bus, "/api/services", ('"op', size))
    trial.get(bus, "/api/topology", ('"from"', size))
    trial.get(bus, "/api/activity", ('"operation"', 100))
    trial.get(bus, "/api/activity/nodes", ('"figures"', size))


def offers(trial: Trial) -> None:
    size = trial.size
    to = {"url": "trader:Broker", "where": "$price < 10", "choose": "best", "by": "$latency"}
    keys = registry(trial.rig, size) | {"services": {"broker": {"to": to}}}
    with trial.running(keys, "start") as bus:
        trial.check()
        relay = partial(checks.relays, partial(post, bus.port), Request(payloads.make(1).body))
        with trial.step(bus.process, "the first message, which ranks them"):
            relay()
        with trial.step(bus.process, "a message", each=_CHOICES):
            for _ in range(_CHOICES):
                relay()
        trial.reload(bus)
        trial.get(bus, "/metrics", (f"}} {size}\n", 1))
        trial.get(bus, "/api/registry/offers?limit=100", ('"name"', 100))
        trial.command(bus, "offers", ("Broker", size))
        trial.command(bus, "offers explain Broker --by $price", ("broker", size))
    trial.offline("graph", ("broker", size))
