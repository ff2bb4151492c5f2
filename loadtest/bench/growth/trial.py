"""One dimension at one size: its bus, and the steps that are measured on it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ..client import fetch
from ..process import Process, free_port, pinned
from ..proxies.wsmb import Wsmb
from ..queue.bus import Bus
from ..rig import BenchError, Rig
from . import meter
from .meter import Cost, Meter

_BRIEF_SECONDS = 0.1
"""A call that changes nothing and takes less is made three times, and the cheapest counts."""


@dataclass(frozen=True)
class Step:
    name: str
    is_call: bool = False
    """An operator or a tool waits for it."""
    is_flat: bool = False
    """Its time should not depend on the size at all."""


Seen = tuple[str, int]
"""A text, and how often at least an answer must hold it."""


class Trial:
    def __init__(self, rig: Rig, name: str, size: int) -> None:
        self.rig, self.size, self.folder = rig, size, rig.folder(f"growth-{name}")
        self.costs: dict[Step, Cost] = {}

    @contextmanager
    def running(self, keys: Mapping[str, object], step: str = "") -> Iterator[Bus]:
        """All buses of a trial have the same store. With a `step`, the start is measured."""
        store, port, admin = self.folder / "store", free_port(), free_port()
        with Wsmb().run_with(self.rig, store, keys, port, admin) as process:
            if step:
                spent = process.cpu_seconds(), process.peak_resident_mb()
                self.costs[Step(step)] = Cost(process.seconds_to_ready, *spent)
            yield Bus(self.rig, process, port, admin, (store / "admin-token").read_text().strip())

    @contextmanager
    def step(self, process: Process, name: str, each: int = 0) -> Iterator[None]:
        """With `each`, it has that many messages, whose time should not depend on the size."""
        own = Meter(process)
        yield
        cost = own.read()
        cpu = cost.cpu_seconds / (each or 1)
        self.costs[Step(name, is_flat=each > 0)] = replace(cost, cpu_seconds=cpu)

    def check(self) -> None:
        self.costs[Step("`wsmb check`")] = self._run("check", ("is valid", 1))

    def reload(self, bus: Bus, name: str = "reload", query: str = "") -> None:
        with self.step(bus.process, name):
            report = bus.api("POST", f"reload{query}")
        if not report["ok"]:
            raise BenchError(f"the reload failed: {report}")

    def offline(self, words: str, seen: Seen) -> None:
        """A command that needs no bus."""
        self._note(f"`wsmb {words}`", lambda: self._run(words, seen), may_repeat=True)

    def command(self, bus: Bus, words: str, seen: Seen, changes: bool = False) -> None:
        """Its CPU is that of both sides, and its memory that of the larger."""

        def both() -> Cost:
            own = Meter(bus.process)
            client, server = self._run(words, seen), own.read()
            cpu, peak = client.cpu_seconds + server.cpu_seconds, max(client.peak_mb, server.peak_mb)
            return Cost(client.seconds, cpu, peak)

        self._note(f"`wsmb {words}`", both, may_repeat=not changes)

    def get(self, bus: Bus, path: str, seen: Seen, is_public: bool = False) -> None:
        token = {"Authorization": f"Bearer {bus.token}"}
        port, headers = (bus.port, {}) if is_public else (bus.admin, token)

        def call() -> Cost:
            own = Meter(bus.process)
            answer = fetch(port, "GET", path, headers)
            cost = own.read()
            _expect(path, answer, seen)
            return cost

        # The bus makes a public document once, and keeps it.
        self._note(f"`GET {path}`", call, may_repeat=not is_public)

    def _note(self, name: str, measure: Callable[[], Cost], may_repeat: bool) -> None:
        costs = [measure()]
        if may_repeat and costs[0].seconds < _BRIEF_SECONDS:
            costs += [measure(), measure()]
        self.costs[Step(name, is_call=True)] = min(costs, key=lambda cost: cost.cpu_seconds)

    def _run(self, words: str, seen: Seen) -> Cost:
        command = pinned(self.rig.proxy_core, [Wsmb().binary, *words.split()])
        cost, printed = meter.run(command, self.folder)
        _expect(words, printed, seen)
        return cost


def _expect(asked: str, answer: bytes, seen: Seen) -> None:
    text, times = seen
    if (found := answer.count(text.encode())) < times:
        raise BenchError(f"`{asked}` gave `{text}` {found} times of {times}: {answer[:500]!r}")
