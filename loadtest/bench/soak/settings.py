"""The configuration: one bus with a service for each kind of traffic."""

from ..procedures.measure import order_procedure
from ..rig import CONTRACT, LOOPBACK, Rig
from ..scenarios import SCENARIOS, Service, registry, with_contract
from ..secure.keys import Keys

_BRIEF = "30s"
"""So that the store purges as much as it takes in."""
_OFFERS = 200


def settings(rig: Rig, port: int, broker: str, closed_port: int) -> dict[str, object]:
    keys, stored = Keys(rig), {"queue": {}, "retention": _BRIEF, "dedupe": {"window": _BRIEF}}
    partner = keys.steps("partner", "proxy", encrypt={"certificate": keys.certificate("proxy")})
    script = {
        "file": str(CONTRACT / "route.rhai"),
        "routes": {"matched": f"{rig.back_end}/matched"},
    }
    services: dict[str, Service] = {name: each.service(rig) for name, each in SCENARIOS.items()}
    services |= {
        "partner": {"to": {"url": f"http://{LOOPBACK}:{port}/secure"} | partner},
        "script": {"request": [{"script": script | {"state": "service"}}]},
        "unreachable": {"to": f"http://{LOOPBACK}:{closed_port}/"},
        "stored": {"reliability": stored},
        "procedure": {"to": "procedure:order", "reliability": stored},
        "amqp": {"to": f"{broker}?queue=calls"},
        "worker": {"from": f"{broker}?queue=calls", "reliability": stored},
    }
    held = {"jobs": {"serves": "queue:jobs"}, "news": {"serves": "topic:news"}}
    archive = {"to": {"url": f"{rig.back_end}/sink/archive", "idempotent": True}}
    offers, procedure = registry(rig, _OFFERS)["registry"], order_procedure(rig)
    return {
        "services": {name: with_contract(rig, own) for name, own in services.items()} | held,
        "topics": {"news": {"subscribers": {"desk": {}, "archive": archive}}},
        "procedures": {"order": procedure["procedures"]["order"] | {"retention": _BRIEF}},
        "registry": offers | {key: offers[key] | own for key, own in procedure["registry"].items()},
    }
