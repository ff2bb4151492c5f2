"""The command line."""

import argparse
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from . import payloads
from .scenarios import SCENARIOS, Scenario

_SIZES = [1, 10, 100]
_ALL = [*SCENARIOS, "queue", "backlog", "cluster", "endurance", "procedures", "amqp", "held"]


@dataclass(frozen=True)
class Options:
    scenarios: list[Scenario]
    queue: bool
    backlog: int
    """Its number of messages, or 0 to leave it out."""
    cluster: bool
    endurance: int
    """Its minutes, or 0 to leave it out."""
    procedures: bool
    amqp: bool
    held: bool
    proxies: list[str]
    payloads: list[payloads.Payload]
    seconds: int
    rounds: int
    connections: int
    warm_up: int

    @property
    def long_rounds(self) -> int:
        """For the scenarios that fill and empty a store."""
        return min(self.rounds, 3)


def parse(proxies: Collection[str]) -> Options:
    parser = argparse.ArgumentParser(
        description="Measures the wsmb binary named by WSMB against nginx, Camel and CXF.",
        epilog="--scenario, --proxy, --size and --payload may be repeated.",
    )
    add = parser.add_argument
    add("--scenario", action="append", choices=_ALL, help="default: all")
    add("--proxy", action="append", choices=proxies, help="default: all")
    add("--size", action="append", type=up_to(30_000), metavar="KB", help=f"default: {_SIZES}")
    add("--payload", action="append", type=Path, metavar="FILE", help="replaces the default sizes")
    for name, default, most, meaning in [
        ("--seconds", 1, 600, "the length of a round"),
        ("--rounds", 5, 100, "rounds for each proxy, scenario and payload"),
        ("--connections", 32, 4096, "requests in flight"),
        ("--warm-up", 60, 600, "the most seconds to wait for a JVM to become steady"),
        ("--backlog", 1_000_000, 5_000_000, "messages in the scenario `backlog`"),
        ("--minutes", 10, 60, "the length of the scenario `endurance`"),
    ]:
        add(name, type=up_to(most), default=default, metavar="N", help=f"{meaning} ({default})")
    given = parser.parse_args()
    sizes = given.size or ([] if given.payload else _SIZES)
    chosen = given.scenario or _ALL
    with_wsmb = "wsmb" in (given.proxy or proxies)
    return Options(
        scenarios=[SCENARIOS[name] for name in chosen if name in SCENARIOS],
        queue=with_wsmb and "queue" in chosen,
        backlog=given.backlog if with_wsmb and "backlog" in chosen else 0,
        cluster=with_wsmb and "cluster" in chosen,
        endurance=given.minutes if with_wsmb and "endurance" in chosen else 0,
        procedures=with_wsmb and "procedures" in chosen,
        amqp=with_wsmb and "amqp" in chosen,
        held=with_wsmb and "held" in chosen,
        proxies=[name for name in proxies if name in (given.proxy or proxies)],
        payloads=[*map(payloads.make, sizes), *map(payloads.read, given.payload or [])],
        seconds=given.seconds,
        rounds=given.rounds,
        connections=given.connections,
        warm_up=given.warm_up,
    )


def up_to(most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from 1 to {most}")
        return int(text)

    return number
