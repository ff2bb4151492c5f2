"""A run, and its report."""

import argparse
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from .. import nginx
from ..amqp.broker import private_broker
from ..command import fail_on, progress
from ..options import up_to
from ..process import free_port, until
from ..queue.bus import Bus, bus_with
from ..rig import LOOPBACK, OUTPUT, BenchError, Rig
from ..set_up import set_up
from ..table import table
from .plot import plot
from .samples import Samples
from .sender import Sender
from .settings import settings
from .traffic import gauge, kinds


def main() -> None:
    parser = argparse.ArgumentParser(description="Soaks the wsmb binary named by WSMB.")
    parser.add_argument("--minutes", type=up_to(1440), default=20, metavar="N", help="default: 20")
    minutes = parser.parse_args().minutes
    with _bus(set_up(1)) as bus:
        senders = [Sender(name, kind) for name, kind in kinds(bus).items()]
        samples = _soak(bus, senders, minutes)
        rows = [[each.name, f"{each.done:,}", f"{len(each.errors):,}"] for each in senders]
        print("\n".join(table(["Traffic", "Times", "Wrong"], rows, 1) + samples.markdown()))
        (OUTPUT / "soak.svg").write_text(plot(samples.gauges))
        progress(f"The plot is soak.svg in {OUTPUT}")
        wrong = [f"{each.name}: {each.errors[0]}" for each in senders if each.errors]
        fail_on(wrong + samples.problems() + _leftovers(bus))


@contextmanager
def _bus(rig: Rig) -> Iterator[Bus]:
    with nginx.back_end(rig), private_broker(rig) as broker, socket.socket() as closed:
        # Bound and not listening, so that it refuses connections and nobody else can take it.
        closed.bind((LOOPBACK, 0))
        port = free_port()
        keys = settings(rig, port, broker.url, closed.getsockname()[1])
        with bus_with(rig, "soak", keys, on_all_cores=True, port=port) as bus:
            yield bus


def _soak(bus: Bus, senders: Sequence[Sender], minutes: int) -> Samples:
    samples, stop, started = Samples(bus.process), threading.Event(), time.monotonic()
    with ThreadPoolExecutor(len(senders)) as threads:
        running = [threads.submit(sender.run, bus.port, stop) for sender in senders]
        try:
            for second in range(1, 60 * minutes + 1):
                time.sleep(max(started + second - time.monotonic(), 0))
                samples.take()
                for ended in (thread for thread in running if thread.done()):
                    ended.result()
                if second % 60 == 0:
                    wrong = sum(len(sender.errors) for sender in senders)
                    resident = bus.process.resident_mb()
                    progress(f"soak: minute {second // 60}, {resident:.0f} MB, {wrong} wrong")
        finally:
            stop.set()
    return samples


def _leftovers(bus: Bus) -> list[str]:
    try:
        until("no message is left in the store", lambda: not bus.messages())
        until("no memory is leased", lambda: not gauge(bus, "wsmb_memory_in_flight_bytes"))
        until("no configuration is draining", lambda: not gauge(bus, "wsmb_config_draining"))
    except BenchError as error:
        return [str(error)]
    return []
