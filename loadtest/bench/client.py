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


def post(port: int, request: Request) -> Reply:
    with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=30)) as connection:
        connection.request("POST", request.path, request.body, request.headers)
        reply = connection.getresponse()
        return Reply(reply.status, reply.getheader(BRANCH_HEADER), reply.read())


def fetch(port: int, method: str, path: str, headers: dict[str, str]) -> bytes:
    """The body of a reply that must have status 200."""
    with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=30)) as connection:
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        if reply.status != 200:
            raise BenchError(f"{method} {path} got status {reply.status}: {reply.read()[:500]!r}")
        return reply.read()


def status_of(port: int, path: str) -> int | None:
    """The status of a GET, or None while nothing listens."""
    with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=30)) as connection:
        try:
            connection.request("GET", path)
            return connection.getresponse().status
        except ConnectionError:
            return None
