"""What the messaging scenarios share: loads on a bus, and who spent what."""

import resource
import sys

from .. import payloads
from ..client import HEADERS
from ..load import Script, run_script
from ..process import Process
from ..queue.bus import Bus
from .results import Cost

PAYLOADS = [payloads.make(1), payloads.make(100)]


def post_many(
    bus: Bus, body: bytes, status: int, seconds: int, most: int = sys.maxsize
) -> tuple[int, float]:
    """Gives the number of requests, and the seconds that they took."""
    file = bus.rig.folder("wrk") / "request"
    file.write_bytes(body)
    headers = {"Content-Type": HEADERS["Content-Type"]}
    return run(bus, Script("post.lua", headers, [str(file), str(status), str(most)]), seconds)


def run(bus: Bus, script: Script, seconds: int) -> tuple[int, float]:
    figures, count = run_script(bus.rig, bus.process, bus.port, script, seconds)
    return count, count / figures.messages_per_second


class Meter:
    """Counts CPU from now on. Without a bus, the child that ends meanwhile is the publisher."""

    def __init__(self, bus: Process | None, broker: Process | None) -> None:
        self._processes = (bus, broker)
        self._before = self._read()

    def _read(self) -> list[float]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        ended = usage.ru_utime + usage.ru_stime
        bus, broker = (process.cpu_seconds() if process else 0 for process in self._processes)
        return [bus, broker, ended] if self._processes[0] else [ended, broker, 0]

    def cost(self, messages: int, seconds: float) -> Cost:
        spent = (now - before for now, before in zip(self._read(), self._before, strict=True))
        return Cost(messages / seconds, *(cpu / messages * 1e6 for cpu in spent))
