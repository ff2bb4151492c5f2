"""The scenarios. To add one, add an entry here and its route to camel/Routes.java."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import checks, in_json
from .client import Request
from .payloads import FIRST_SYMBOL, ROUTING_KEY
from .rig import CONTRACT, Rig
from .secure.keys import Keys

Service = dict[str, Any]


@dataclass(frozen=True)
class Scenario:
    name: str
    service: Callable[[Rig], Service]
    """wsmb's settings, beyond the contract and the default destination."""
    check: checks.Check
    proxies: tuple[str, ...] = ("wsmb", "camel")
    secured: bool = False
    """Its messages pass through a partner that speaks WS-Security."""
    keys: Callable[[Rig], dict[str, object]] = lambda _: {}
    """wsmb's settings beside the service."""
    request: Callable[[Request], Request] = lambda soap: soap
    """What is sent for a payload."""
    baseline: str = "direct"
    """The scenario that the peer `plain` runs in its place."""


def with_contract(rig: Rig, own: Service) -> Service:
    return {"wsdl": str(CONTRACT / "orders.wsdl"), "to": f"{rig.back_end}/default"} | own


def _route(when: str) -> Callable[[Rig], Service]:
    return lambda rig: {"request": [{"route": [{"when": when, "to": f"{rig.back_end}/matched"}]}]}


def _xslt(name: str) -> list[dict[str, str]]:
    return [{"xslt": str(CONTRACT / name)}]


def registry(rig: Rig, count: int = 10_000) -> dict[str, Any]:
    offers = {
        f"broker{number}": {
            "type": "Broker",
            "url": f"{rig.back_end}/default?broker={number}",
            "properties": {"price": number % 20, "symbol": FIRST_SYMBOL if number % 2 else "OTHER"},
        }
        for number in range(count)
    }
    types = {"Broker": {"properties": {"price": "number", "symbol": "text"}}}
    return {"registry": {"types": types, "addresses": rig.back_end, "offers": offers}}


def _trader(name: str, inquiry: dict[str, str]) -> Scenario:
    to = {"url": "trader:Broker"} | inquiry
    return Scenario(name, lambda _: {"to": to}, checks.relays, ("wsmb", "plain"), keys=registry)


SCENARIOS = {
    scenario.name: scenario
    for scenario in [
        Scenario("direct", lambda _: {}, checks.relays, proxies=("wsmb", "nginx", "camel")),
        Scenario(
            "route-body",
            _route(f"/soap:Envelope/soap:Body/m:buyStocks/order[1]/symbol = '{FIRST_SYMBOL}'"),
            checks.routes(miss=checks.in_body(f">{FIRST_SYMBOL}<", ">OTHER<")),
        ),
        Scenario(
            "route-soap-header",
            _route(f"/soap:Envelope/soap:Header/r:routing = '{ROUTING_KEY}'"),
            checks.routes(miss=checks.in_body(ROUTING_KEY, "other")),
        ),
        Scenario(
            "route-http-header",
            _route(f"header('routing') = '{ROUTING_KEY}'"),
            checks.routes(miss=checks.in_header("routing", "other")),
        ),
        Scenario("validate", lambda _: {"request": ["validate"]}, checks.validates),
        Scenario(
            "split",
            lambda _: {"request": [{"split": "/soap:Envelope/soap:Body/m:buyStocks/order"}]},
            checks.splits,
        ),
        Scenario(
            "json",
            lambda rig: {"wsdl": in_json.contract(rig), "rest": True},
            in_json.converts,
            proxies=("wsmb", "plain"),
            request=in_json.request,
            baseline="validate",
        ),
        Scenario(
            "xslt",
            lambda _: {"request": _xslt("there.xsl"), "response": _xslt("back.xsl")},
            checks.transforms,
        ),
        _trader("trader-in-turn", {"where": "$price < 10"}),
        _trader("trader-latency", {"where": "$price < 10", "choose": "best", "by": "$latency"}),
        _trader(
            "trader-message",
            {"where": "$symbol = /soap:Envelope/soap:Body/*/order[1]/symbol", "by": "$in_flight"},
        ),
        Scenario(
            "secure",
            lambda rig: Keys(rig).steps("proxy", "partner", encrypt={}),
            checks.returns_orders,
            proxies=("wsmb", "cxf", "cxf-native"),
            secured=True,
        ),
    ]
}
