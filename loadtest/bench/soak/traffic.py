"""The kinds of traffic. Each is a few calls, with checks of their replies."""

import random
import re
import socket
import struct
import uuid
from dataclasses import dataclass, replace
from functools import partial

from .. import checks, nginx
from ..amqp import held
from ..checks import Send, expect
from ..client import PATH, Request, fetch, post
from ..overload.wire import framed
from ..queue.bus import Bus
from ..rig import LOOPBACK
from ..scenarios import SCENARIOS


@dataclass(frozen=True)
class Kind:
    service: str
    per_second: float
    act: checks.Check
    most_kilobytes: int = 100


def kinds(bus: Bus) -> dict[str, Kind]:
    def scenario(name: str, per_second: float, most_kilobytes: int = 100) -> dict[str, Kind]:
        own = SCENARIOS[name]

        def act(send: Send, request: Request) -> None:
            own.check(send, own.request(request))

        return {name: Kind(name, per_second, act, most_kilobytes)}

    return {
        **scenario("direct", 20, 3000),
        **scenario("route-body", 4, 1000),
        **scenario("validate", 3, 1000),
        **scenario("xslt", 4, 1000),
        **scenario("split", 2, 10),
        **scenario("json", 2),
        **scenario("trader-message", 5),
        "secure": Kind("partner", 1.5, checks.returns_orders),
        "script": Kind("script", 2, SCENARIOS["route-body"].check),
        "dedupe and queue": Kind("stored", 2, _stored),
        "held queue": Kind("jobs", 1.5, partial(_held, "")),
        "topic": Kind("news", 1.5, partial(_held, "<w:subscription>desk</w:subscription>")),
        "procedure": Kind("procedure", 1, _procedure),
        "amqp": Kind("amqp", 1, _echoes),
        "faults": Kind("xslt", 3, _fault),
        "unreachable": Kind("unreachable", 1, partial(_refused, "destination-unreachable")),
        "malformed": Kind("xslt", 3, _malformed),
        "new connections": Kind("direct", 5, partial(_anew, bus)),
        "hang-ups": Kind("xslt", 4, partial(_hang_up, bus)),
        "admin API": Kind("", 0.5, lambda *_: _administer(bus)),
        "metrics": Kind("", 0.2, lambda *_: _scrape(bus)),
        "reloads": Kind("", 1 / 20, lambda *_: bus.api("POST", "reload")),
    }


def at(service: str, request: Request) -> Request:
    return replace(request, path=request.path.replace(PATH, f"/{service}"))


def gauge(bus: Bus, name: str) -> float:
    metrics = fetch(bus.admin, "GET", "/metrics", {}).decode()
    return float(re.findall(rf"(?m)^{name} (.*)", metrics)[0])


def _scrape(bus: Bus) -> None:
    gauge(bus, "wsmb_memory_in_flight_bytes")


def _keyed(request: Request) -> Request:
    return checks.in_header("Idempotency-Key", str(uuid.uuid4()))(request)


def _echoes(send: Send, request: Request) -> None:
    reply = send(request)
    expect(reply.status == 200 and reply.body == request.body, "the message echoed", reply)


def _refused(code: str, send: Send, request: Request) -> None:
    reply = send(request)
    expect(reply.status >= 400 and f">{code}<".encode() in reply.body, f"the fault {code}", reply)


def _fault(send: Send, request: Request) -> None:
    _refused("refused", send, checks.in_header(nginx.REFUSE_HEADER, "yes")(request))


def _malformed(send: Send, request: Request) -> None:
    cut = random.randrange(100, len(request.body) - 2)
    _refused("malformed-xml", send, replace(request, body=request.body[:cut]))


def _stored(send: Send, request: Request) -> None:
    keyed = _keyed(request)
    _echoes(send, keyed)
    _echoes(send, keyed)
    _refused("key-reused", send, checks.in_body("<volume>", "<volume>1")(keyed))
    if random.random() < 0.1:
        _fault(send, _keyed(request))


def _procedure(send: Send, request: Request) -> None:
    reply = send(_keyed(request))
    expect(reply.status == 200 and b"<completed" in reply.body, "a completed instance", reply)


def _held(subscription: str, send: Send, request: Request) -> None:
    def call(envelope: str, expected: str = "") -> str:
        reply = send(Request(envelope.encode(), held.XML))
        expect(reply.status == 200 and expected.encode() in reply.body, f"`{expected}`", reply)
        return reply.body.decode()

    mark = str(uuid.uuid4())
    call(held.send(f"<mark>{mark}</mark>{held.content_of(request.body)}"))
    selector = f"<w:selector>//mark = '{mark}'</w:selector>"
    received = call(held.operation("receive", subscription + selector), mark)
    receipt = re.findall("<m:receipt>(.*?)<", received)[0]
    call(held.operation("acknowledge", f"<w:receipt>{receipt}</w:receipt>"))


def _anew(bus: Bus, _: Send, request: Request) -> None:
    checks.relays(partial(post, bus.port), at("direct", request))


def _hang_up(bus: Bus, _: Send, request: Request) -> None:
    """At any point of a request, or before its reply; in good order, or with a reset."""
    whole = framed("POST /xslt HTTP/1.1", request.body)
    with socket.create_connection((LOOPBACK, bus.port), timeout=30) as connection:
        connection.sendall(whole[: random.choice([0, 20, random.randrange(len(whole)), None])])
        linger = struct.pack("ii", random.randrange(2), 0)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)


def _administer(bus: Bus) -> None:
    for resource in ("services", "topology", "activity", "queue/summary", "procedures"):
        bus.api("GET", resource)
    offer = f"registry/offers/passing-{uuid.uuid4().hex}"
    properties = {"price": 99, "symbol": "NONE"}
    url = f"{bus.rig.back_end}/default?{uuid.uuid4().hex}"
    bus.api("PUT", offer, {"type": "Broker", "url": url, "properties": properties})
    bus.api("DELETE", offer)
    tap = f"tap/{bus.api('POST', 'tap?service=route-body')['tap']}"
    bus.api("GET", f"{tap}?wait=1s")
    bus.api("DELETE", tap)
