"""The timings of the scenario `held`: what must not get slow when there is much of something."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

from .. import nginx, payloads
from ..client import PATH
from ..command import progress
from ..process import until
from ..queue.bus import Bus, bus_with
from ..rig import LOOPBACK, BenchError, Rig
from .held import QUEUE, XML, content_of, operation, send
from .meter import post_many
from .results import Timing

_UNWANTED, _MANY, _REPEATS = 100_000, 1000, 20


def measure_scale(rig: Rig) -> list[Timing]:
    progress("held: at scale")
    topic = {
        "topics": {"news": {"callbacks": f"{rig.back_end}/sink/"}},
        "services": {"broker": {"serves": "topic:news"}},
    }
    timings: list[Timing] = []
    for name, keys, steps in [
        (f"{_UNWANTED:,} unwanted messages of 1 KB", QUEUE, _unwanted),
        (f"{_MANY:,} subscribers, each with a selector", topic, _subscribers),
        (f"{_MANY:,} long polls", QUEUE, _long_polls),
        ("20 MB to 100 pushed subscribers", topic, _large),
    ]:
        with bus_with(rig, "scale", keys) as bus:
            steps(_Case(name, bus, timings))
    return timings


class _Case:
    def __init__(self, name: str, bus: Bus, timings: list[Timing]) -> None:
        self.name, self.bus, self._timings = name, bus, timings

    @contextmanager
    def timing(self, step: str, repeats: int = 1) -> Iterator[None]:
        process = self.bus.process
        started, before = time.monotonic(), process.cpu_seconds()
        yield
        spent = (time.monotonic() - started, process.cpu_seconds() - before)
        ms, cpu_ms = (seconds / repeats * 1e3 for seconds in spent)
        self._timings.append(Timing(self.name, step, ms, cpu_ms, process.peak_resident_mb()))

    def begin(self, request: str) -> HTTPConnection:
        connection = HTTPConnection(LOOPBACK, self.bus.port, timeout=120)
        connection.request("POST", PATH, request.encode(), XML)
        return connection

    def call(self, request: str, expected: str = "") -> None:
        _finish(self.begin(request), expected)


def _finish(connection: HTTPConnection, expected: str) -> None:
    with closing(connection):
        reply = connection.getresponse()
        text = reply.read().decode()
    if reply.status != 200 or expected not in text:
        raise BenchError(f"expected 200 and `{expected}`, but got {reply.status}: {text[:500]}")


def _selector(test: str) -> str:
    return f"<w:selector>{test}</w:selector>"


def _unwanted(case: _Case) -> None:
    post_many(case.bus, send(content_of(payloads.make(1).body)).encode(), 200, 120, _UNWANTED)
    for _ in range(1 + _REPEATS):
        case.call(send("<wanted/>"))
    receive = operation("receive", _selector("//wanted"))
    with case.timing("the first receive with a selector"):
        case.call(receive, "<wanted")
    with case.timing("each further one", _REPEATS):
        for _ in range(_REPEATS):
            case.call(receive, "<wanted")


def _subscribers(case: _Case) -> None:
    with case.timing("subscribe", _MANY):
        for number in range(_MANY):
            case.call(operation("subscribe", _selector(f"//all or //n = {number}")))
    for step, content in [("send to one", "<n>7</n>"), ("send to all", "<all/>")]:
        with case.timing(step, _REPEATS):
            for _ in range(_REPEATS):
                case.call(send(content))
    with case.timing("an idle second"):
        time.sleep(1)
    if (found := case.bus.messages()) != {"pending": _REPEATS * (1 + _MANY)}:
        raise BenchError(f"the subscribers have {dict(found)}")


def _long_polls(case: _Case) -> None:
    for kind, test in [("one selector", "//n"), ("a selector each", "//n = {}")]:
        with ExitStack() as stack:
            wait = "<w:waitSeconds>60</w:waitSeconds><w:visibilitySeconds>600</w:visibilitySeconds>"
            requests = (
                operation("receive", _selector(test.format(n)) + wait) for n in range(_MANY)
            )
            polls = [stack.enter_context(closing(case.begin(request))) for request in requests]
            case.bus.wait_until_quiet()
            with case.timing(f"{kind}: an idle second"):
                time.sleep(1)
            with case.timing(f"{kind}: send, and serve a poll", _MANY):
                for number in range(_MANY):
                    case.call(send(f"<n>{number}</n>"))
                for poll in polls:
                    _finish(poll, "<m:receipt>")


def _large(case: _Case) -> None:
    rig, subscribers = case.bus.rig, 100
    for number in range(subscribers):
        case.call(operation("subscribe", f"<w:address>{rig.back_end}/sink/{number}</w:address>"))
    request, arrivals = send(content_of(payloads.make(20 * 1024).body)), nginx.Arrivals(rig)
    with case.timing("send"):
        case.call(request)
    with case.timing("push to all"):
        until("the back end has had all", lambda: arrivals.count() >= subscribers)
        until("all are delivered", lambda: not case.bus.messages())
