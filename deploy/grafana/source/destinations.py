"""Back ends, and what chooses among them and protects them."""

from panels import board, graph, states
from promql import DESTINATION, SERVICE, highest, lowest, quantile, rate, total

REQUESTS = "wsmb_destination_requests_total"
TRIGGER = "{{service}} {{trigger}}"

DESTINATIONS = [
    graph(
        "Requests",
        "Each part and each attempt counts.",
        "reqps",
        {"{{destination}}": rate("destination", REQUESTS, DESTINATION)},
    ),
    graph(
        "Failures",
        "`failed` got no answer, `error` one that is no SOAP fault.",
        "reqps",
        {
            "{{destination}} {{outcome}}": rate(
                "destination, outcome", REQUESTS, DESTINATION, 'outcome=~"fault|error|rejected|failed"'
            )
            + " > 0"
        },
    ),
    graph(
        "Latency",
        "The time that a destination took to answer.",
        "s",
        {
            "{{destination}} " + f"p{rank}": quantile(
                rank / 100, "destination", "wsmb_destination_duration_seconds", DESTINATION
            )
            for rank in (50, 99)
        },
        8,
    ),
    graph(
        "Callers in line",
        "They wait for a destination's or a trigger's `concurrency`.",
        "short",
        {"{{destination}}": total("destination", "wsmb_destination_waiting", DESTINATION)},
        8,
    ),
    states(
        "Breakers",
        "While one is open, only probes are sent.",
        "{{destination}}",
        highest("destination", "wsmb_destination_circuit_open", DESTINATION),
        good="closed",
        bad="open",
        bad_at=1,
        span=8,
    ),
]

POOLS = [
    states(
        "Members",
        "One that fails its health check gets no requests.",
        "{{pool}}: {{destination}}",
        lowest("pool, destination", "wsmb_pool_member_healthy", DESTINATION),
        good="healthy",
        bad="out",
        bad_at=0,
    ),
    graph(
        "Failovers",
        "Requests that went on to another member.",
        "reqps",
        {"{{pool}}": rate("pool", "wsmb_pool_failovers_total")},
    ),
]

TRADER = [
    graph(
        "Bindings",
        "Requests that were given a `local` offer, a `linked` trader's, or none.",
        "reqps",
        {"{{type}} {{result}} {{federation}}": rate("federation, type, result", "wsmb_trader_bindings_total")},
    ),
    graph(
        "Offers",
        "Those that are live.",
        "short",
        {"{{type}} {{federation}}": highest("federation, type", "wsmb_trader_offers")},
    ),
    states(
        "Links",
        "Whether a linked bus answers.",
        "{{federation}} to {{link}}",
        lowest("federation, link", "wsmb_link_up"),
        good="up",
        bad="down",
        bad_at=0,
    ),
    graph(
        "Loops",
        "Inquiries that came back over links, and went no further.",
        "reqps",
        {"{{federation}}": rate("federation", "wsmb_link_loops_total")},
    ),
]

TRIGGERS = [
    states(
        "Episodes",
        "A trigger fires while its measure is too high.",
        TRIGGER,
        highest("service, trigger", "wsmb_trigger_firing", SERVICE),
        good="quiet",
        bad="firing",
        bad_at=1,
    ),
    graph(
        "Measures",
        "Requests a second, seconds, a share of 1, or messages, as each trigger has it.",
        "short",
        {TRIGGER: highest("service, trigger", "wsmb_trigger_value", SERVICE)},
    ),
    graph(
        "Actions",
        "Requests that a trigger queued, redirected or shed.",
        "reqps",
        {TRIGGER + " {{action}}": rate("service, trigger, action", "wsmb_trigger_actions_total", SERVICE)},
    ),
    graph(
        "Alerts",
        "The triggers' own messages. One that `failed` was given up.",
        "ops",
        {TRIGGER + " {{result}}": rate("service, trigger, result", "wsmb_alerts_total", SERVICE)},
    ),
]

DASHBOARD = board(
    "destinations",
    __doc__,
    ["service", "destination"],
    {"Destinations": DESTINATIONS, "Pools": POOLS, "Trader": TRADER, "Triggers": TRIGGERS},
)
