"""Single requests to a loopback port."""

import http.client
from contextlib import closing
from dataclasses import dataclass, field

from .payloads import ROUTING_KEY
from .rig import LOOPBACK, BenchError

PATH = "/broker"
HEADERS = {
    "Content-Type": "text/xml; charset=UTF-8",
    "SOAPAction": '"urn:buyStocks"',
    "routing": ROUTING_KEY,
}
BRANCH_HEADER = "X-Branch"


@dataclass(frozen=True)
class Request:
    body: bytes
    headers: dict[str, str] = field(default_factory=HEADERS.copy)
    path: str = PATH


@dataclass(frozen=True)
class Reply:
    status: int
    branch: str | None
    """The path at which the back end was called, or None if the proxy itself answered."""
    body: bytes


class Connection:
    """Kept alive between requests, and opened again once either side has closed it."""

    def __init__(self, port: int) -> None:
        self.http = http.client.HTTPConnection(LOOPBACK, port, timeout=30)

    def send(self, request: Request, method: str = "POST") -> Reply:
        self.http.request(method, request.path, request.body or None, request.headers)
        reply = self.http.getresponse()
        return Reply(reply.status, reply.getheader(BRANCH_HEADER), reply.read())

    def close(self) -> None:
        self.http.close()


def post(port: int, request: Request, method: str = "POST") -> Reply:
    with closing(Connection(port)) as connection:
        return connection.send(request, method)


def fetch(port: int, method: str, path: str, headers: dict[str, str], body: bytes = b"") -> bytes:
    """The body of a reply that must be a success."""
    reply = post(port, Request(body, headers, path), method)
    if reply.status not in (200, 201):
        raise BenchError(f"{method} {path} got status {reply.status}: {reply.body[:500]!r}")
    return reply.body


def status_of(port: int, path: str) -> int | None:
    """The status of a GET, or None while nothing listens."""
    try:
        return post(port, Request(b"", {}, path), "GET").status
    except ConnectionError:
        return None
