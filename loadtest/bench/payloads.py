"""The messages to send: made to a size, or read from a file."""

import random
from dataclasses import dataclass
from pathlib import Path

NAMESPACES = {"m": "http://services.samples/xsd", "r": "http://someuri"}
ROUTING_KEY = "xadmin;server1;community#1.0##"
FIRST_SYMBOL = "IBM"

_OPENING = (
    '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">\n'
    f'<s:Header><routing xmlns="{NAMESPACES["r"]}">{ROUTING_KEY}</routing></s:Header>\n'
    f'<s:Body>\n<m:buyStocks xmlns:m="{NAMESPACES["m"]}">\n'
)
_CLOSING = "</m:buyStocks>\n</s:Body>\n</s:Envelope>\n"


@dataclass(frozen=True)
class Payload:
    name: str
    body: bytes


def read(file: Path) -> Payload:
    return Payload(file.name, file.read_bytes())


def make(kilobytes: int) -> Payload:
    """As many orders as fit, the same on every run."""
    chance = random.Random(0)
    room = kilobytes * 1024 - len(_OPENING) - len(_CLOSING)
    orders: list[str] = []
    order = _order(FIRST_SYMBOL, chance)
    while (room := room - len(order)) >= 0:
        orders.append(order)
        order = _order(chance.choice(["ACME", "BOLT", "COG", "DYNO"]), chance)
    return Payload(f"{kilobytes} KB", (_OPENING + "".join(orders) + _CLOSING).encode())


def _order(symbol: str, chance: random.Random) -> str:
    return (
        f"<order><symbol>{symbol}</symbol><buyerID>c{chance.randrange(10_000)}</buyerID>"
        f"<price>{chance.uniform(1, 500):.2f}</price>"
        f"<volume>{chance.randrange(1, 50_000)}</volume></order>\n"
    )
