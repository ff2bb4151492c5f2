"""Sends one kind of traffic at its fixed rate, and counts."""

import random
import threading
import time
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPException

from .. import payloads
from ..client import Connection, Reply, Request
from ..rig import BenchError
from .traffic import Kind, at

_SHARES = {1: 600, 3: 200, 10: 140, 30: 40, 100: 16, 300: 3, 1000: 0.8, 3000: 0.2}
"""How often each size, in KB, is sent."""
_REQUESTS = {size: Request(payloads.make(size).body) for size in _SHARES}
_SHARE_THAT_RECONNECTS = 0.01


@dataclass
class Sender:
    name: str
    kind: Kind
    done: int = 0
    errors: list[str] = field(default_factory=list)

    def run(self, port: int, stop: threading.Event) -> None:
        sizes = [size for size in _SHARES if size <= self.kind.most_kilobytes]
        shares, chance = [_SHARES[size] for size in sizes], random.Random(self.name)
        due = time.monotonic() + chance.random()
        with closing(Connection(port)) as connection:

            def send(request: Request) -> Reply:
                return connection.send(at(self.kind.service, request))

            while not stop.wait(due - time.monotonic()):
                due += 1 / self.kind.per_second
                try:
                    self.kind.act(send, _REQUESTS[chance.choices(sizes, shares)[0]])
                except (BenchError, OSError, HTTPException) as error:
                    self.errors.append(repr(error))
                    connection.close()
                self.done += 1
                if chance.random() < _SHARE_THAT_RECONNECTS:
                    connection.close()
