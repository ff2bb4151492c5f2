"""Measures one scenario on several proxies, and wsmb's start."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, dataclass, field
from functools import partial
from statistics import median

from .client import Request, post
from .command import progress
from .load import Load, Round
from .options import Options
from .payloads import Payload
from .process import Process, free_port
from .proxies import Proxy
from .rig import BenchError, Rig
from .scenarios import SCENARIOS, Scenario
from .secure.partner import partner
from .warmup import warm_up

_STARTS = 9


@dataclass(frozen=True)
class Result:
    scenario: str
    payload: str
    proxy: str
    warmed_up: bool
    rounds: list[Round] = field(default_factory=list)

    def medians(self) -> Round:
        return Round(*map(median, zip(*map(astuple, self.rounds), strict=True)))


@dataclass(frozen=True)
class Start:
    ready_ms: float
    idle_resident_mb: float


def measure(
    rig: Rig, scenario: Scenario, proxies: Sequence[Proxy], options: Options
) -> list[Result]:
    with ExitStack() as running:
        by_proxy = []
        for proxy in proxies:
            progress(f"{scenario.name}: checking and warming up {proxy.name}")
            port = free_port()
            process = running.enter_context(proxy.serve(rig, scenario, port))
            with _blaming(scenario.name, proxy.name):
                checked: Callable[[Scenario, Process, Payload], Load] = partial(_checked, rig, port)
                if scenario.secured:
                    checked = running.enter_context(partner(rig, port)).checked
                work = SCENARIOS[scenario.baseline] if proxy.name == "plain" else scenario
                loads = [checked(work, process, each) for each in options.payloads]
                # Secured messages are few to a second, and take as long again to make.
                patience = options.warm_up * (3 if scenario.secured else 1)
                warm = warm_up(loads, proxy.compiler_threads, patience)
            results = [Result(scenario.name, p.name, proxy.name, warm) for p in options.payloads]
            by_proxy.append(list(zip(loads, results, strict=True)))
        by_payload = list(zip(*by_proxy, strict=True))
        for rivals in by_payload:
            _take_turns(rivals, options)
    return [result for rivals in by_payload for _, result in rivals]


def measure_start(rig: Rig, wsmb: Proxy) -> Start:
    """Medians of first starts, each with a new store and a schema to compile."""
    ready, resident = [], []
    for _ in range(_STARTS):
        with wsmb.serve(rig, SCENARIOS["validate"], free_port()) as process:
            time.sleep(0.3)
            ready.append(process.seconds_to_ready * 1e3)
            resident.append(process.resident_mb())
    return Start(median(ready), median(resident))


def _checked(rig: Rig, port: int, scenario: Scenario, proxy: Process, payload: Payload) -> Load:
    request = scenario.request(Request(payload.body))
    with _blaming(payload.name):
        scenario.check(partial(post, port), request)
    return Load(rig, proxy, port, request, post(port, request))


def _take_turns(rivals: Sequence[tuple[Load, Result]], options: Options) -> None:
    """Short rounds in alternating order, so that the machine's drift falls on all alike."""
    first = rivals[0][1]
    progress(f"{first.scenario}: measuring {first.payload}")
    for number in range(options.rounds):
        for load, result in reversed(rivals) if number % 2 else rivals:
            with _blaming(result.scenario, result.proxy, result.payload):
                result.rounds.append(load.run(options.seconds))


@contextmanager
def _blaming(*names: str) -> Iterator[None]:
    try:
        yield
    except (BenchError, OSError) as error:
        raise BenchError(": ".join([*names, str(error)])) from error
