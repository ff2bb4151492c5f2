"""Proofs that a proxy does a scenario's work. Each sends a few requests and reads the replies."""

from collections.abc import Callable
from dataclasses import replace
from xml.etree import ElementTree

from .client import Reply, Request
from .payloads import NAMESPACES
from .rig import BenchError

Send = Callable[[Request], Reply]
Check = Callable[[Send, Request], None]
Change = Callable[[Request], Request]


def relays(send: Send, request: Request, branch: str = "/default") -> None:
    reply = send(request)
    expect(reply.status == 200 and reply.body == request.body, "the message echoed", reply)
    expect(reply.branch == branch, f"the branch {branch}", reply)


def routes(miss: Change) -> Check:
    """The request takes the matching branch, and after `miss` the default one."""

    def check(send: Send, request: Request) -> None:
        relays(send, request, "/matched")
        relays(send, miss(request))

    return check


def validates(send: Send, request: Request) -> None:
    relays(send, request)
    # The last order is the spoilt one, so that a validator which stops early is caught.
    before, tag, after = request.body.rpartition(b"</volume>")
    refuses(send, replace(request, body=before + b"lots" + tag + after), "an invalid message")


def transforms(send: Send, request: Request, branch: str = "/default") -> None:
    reply = send(request)
    expect(reply.status == 200 and reply.branch == branch, "the back end's reply", reply)
    sent = orders(request.body, "buyStocks")
    received = orders(reply.body, "buyStocksResponse")
    expect(bool(sent) and received == sent, "every order transformed there and back", reply)


def splits(send: Send, request: Request) -> None:
    """The back end echoes, so the gathered reply shows the parts as they were sent."""
    reply = send(request)
    returns_orders(lambda _: reply, request)
    envelope = ElementTree.fromstring(reply.body)
    parts = envelope.findall("*/m:buyStocks", NAMESPACES)
    expect(all(len(part) == 1 for part in parts), "one order in each part", reply)
    expect(envelope.find("*/r:routing", NAMESPACES) is not None, "the Header in a part", reply)


def returns_orders(send: Send, request: Request) -> None:
    reply = send(request)
    expect(reply.status == 200 and reply.branch == "/default", "the back end's reply", reply)
    sent, received = (orders(body, "buyStocks") for body in (request.body, reply.body))
    expect(bool(sent) and received == sent, "every order back", reply)


def refuses(send: Send, request: Request, what: str) -> None:
    reply = send(request)
    expect(reply.status >= 400 and reply.branch is None, f"{what} refused", reply)


def in_body(old: str, new: str) -> Change:
    return lambda request: replace(
        request, body=request.body.replace(old.encode(), new.encode(), 1)
    )


def in_header(name: str, value: str) -> Change:
    return lambda request: replace(request, headers=request.headers | {name: value})


def orders(envelope: bytes, wrapper: str) -> list[list[tuple[str, str | None]]]:
    orders = ElementTree.fromstring(envelope).findall(f"*/m:{wrapper}/order", NAMESPACES)
    return [[(field.tag, field.text) for field in order] for order in orders]


def expect(holds: bool, what: str, reply: Reply) -> None:
    if not holds:
        raise BenchError(
            f"expected {what}, but got status {reply.status} from branch {reply.branch}: "
            f"{reply.body[:500]!r}"
        )
