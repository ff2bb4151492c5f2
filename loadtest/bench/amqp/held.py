"""The rates of the scenario `held`."""

from ..client import HEADERS
from ..command import progress
from ..load import Script
from ..options import Options
from ..queue.bus import bus_with
from ..rig import BenchError, Rig
from .meter import PAYLOADS, Meter, post_many, run
from .results import Cost, Row

QUEUE = {"services": {"broker": {"serves": "queue:jobs"}}}
XML = {"Content-Type": HEADERS["Content-Type"]}
_MOST_CONSUMING_SECONDS = 120


def operation(name: str, fields: str = "") -> str:
    return (
        '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>'
        f'<w:{name} xmlns:w="urn:wsmb:messaging">{fields}</w:{name}></s:Body></s:Envelope>'
    )


def send(content: str) -> str:
    return operation("send", f"<w:content>{content}</w:content>")


def content_of(envelope: bytes) -> str:
    return envelope.decode().split("<s:Body>")[1].split("</s:Body>")[0]


def measure_held(rig: Rig, options: Options) -> list[Row]:
    acknowledge = operation("acknowledge", "<w:receipt>@RECEIPT@</w:receipt>")
    consume, rows = Script("consume.lua", XML, [operation("receive"), acknowledge]), []
    for payload in PAYLOADS:
        progress(f"held: {payload.name}")
        sent: list[Cost] = []
        taken: list[Cost] = []
        with bus_with(rig, "held", QUEUE) as bus:
            for _ in range(options.long_rounds):
                meter, body = Meter(bus.process, None), send(content_of(payload.body)).encode()
                count, seconds = post_many(bus, body, 200, options.seconds)
                sent.append(meter.cost(count, seconds))
                stored, meter = bus.messages(), Meter(bus.process, None)
                taken.append(meter.cost(count, run(bus, consume, _MOST_CONSUMING_SECONDS)[1]))
                if stored != {"pending": count} or bus.messages():
                    raise BenchError(
                        f"of {count} messages, {dict(stored)} were stored, and not all taken"
                    )
        rows.append(Row("queue: send", payload.name, sent))
        rows.append(Row("queue: receive and acknowledge", payload.name, taken))
    return rows
