"""Stored messages, and the brokers that messages come from and go to."""

from panels import board, graph, states, table
from promql import SERVICE, count, highest, lowest, rate, series

QUEUE = "service, destination, state"
QUEUE_LEGEND = "{{service}} to {{destination}}"
PENDING = 'state="pending"'

QUEUES = [
    table(
        "Stuck messages",
        "They stay until someone acts. Start with `wsmb queue summary`.",
        "messages",
        "short",
        highest(QUEUE, "wsmb_queue_messages", SERVICE, 'state=~"dead|expired|in-doubt"') + " > 0",
    ),
    states(
        "Halted queues",
        "Messages wait, and no attempt is started.",
        QUEUE_LEGEND + ": {{reason}}",
        highest("service, destination, reason", "wsmb_queue_halted", SERVICE),
        good="running",
        bad="halted",
        bad_at=1,
    ),
    graph(
        "Backlog",
        "Messages that wait for delivery, or for a consumer.",
        "short",
        {QUEUE_LEGEND: highest(QUEUE, "wsmb_queue_messages", SERVICE, PENDING)},
        8,
    ),
    graph(
        "Longest wait",
        "The age of the oldest pending message.",
        "s",
        {QUEUE_LEGEND: highest(QUEUE, "wsmb_queue_oldest_age_seconds", SERVICE, PENDING)},
        8,
    ),
    graph(
        "Size",
        "It counts toward `max_bytes`, dead letters included.",
        "bytes",
        {QUEUE_LEGEND: f"sum by (service, destination) ({highest(QUEUE, 'wsmb_queue_bytes', SERVICE)})"},
        8,
    ),
    graph(
        "Attempts", "By what they led to.", "ops", {"{{result}}": rate("result", "wsmb_queue_attempts_total", SERVICE)}
    ),
    graph(
        "Messages by state",
        "All that are not resolved.",
        "short",
        {"{{state}}": f"sum by (state) ({highest(QUEUE, 'wsmb_queue_messages', SERVICE)})"},
    ),
]

GUARANTEES = [
    graph(
        "Held keys",
        "Order keys that wait for a stuck `message`, or at a `gap` in their numbers.",
        "short",
        {"{{service}} {{by}}": highest("service, by", "wsmb_queue_held_keys", SERVICE)},
        8,
    ),
    graph(
        "Duplicates, expiries and gaps",
        "Resends that were recognised, messages that expired, and numbers given up on.",
        "ops",
        {
            "{{service}} duplicates": rate("service", "wsmb_duplicates_total", SERVICE),
            "{{service}} expired": rate("service", "wsmb_queue_expired_total", SERVICE),
            "{{service}} gaps skipped": rate("service", "wsmb_queue_gaps_skipped_total", SERVICE),
        },
        8,
    ),
    states(
        "Store",
        "Whether it answered each scrape.",
        "{{instance}}",
        lowest("instance", "wsmb_store_up"),
        good="up",
        bad="down",
        bad_at=0,
        span=8,
    ),
]

NODES = [
    graph(
        "Nodes",
        "Those that share a store. A silent one is put out within seconds, unless it is heard again.",
        "short",
        {"{{state}}": highest("state", "wsmb_nodes")},
    ),
    graph(
        "Takeovers",
        "Silent nodes whose work was taken over, by the node that put them out.",
        "short",
        {"{{instance}}": f"round(sum by (instance) {count(series('wsmb_takeovers_total'))})"},
    ),
]

FLOWS = [
    graph(
        "Aggregates",
        "Those that are being collected, or wait for room in their queue.",
        "short",
        {"{{service}}": highest("service", "wsmb_aggregates_waiting", SERVICE)},
        12,
    ),
    graph(
        "Copies",
        "What became of the copies that wire taps and mirrors made.",
        "ops",
        {"{{service}} {{kind}} {{result}}": rate("service, kind, result", "wsmb_copies_total", SERVICE)},
        12,
    ),
]

PROCEDURES = [
    graph(
        "Instances",
        "Those that have not ended. One that is stopped or in doubt waits for an operator.",
        "short",
        {"{{procedure}} {{state}}": highest("procedure, state", "wsmb_procedure_instances")},
        12,
    ),
    graph(
        "Ends",
        "How instances have ended.",
        "ops",
        {"{{procedure}} {{state}}": rate("procedure, state", "wsmb_procedures_ended_total")},
        12,
    ),
]

BROKERS = [
    states(
        "Connections",
        "Whether the last attempt to connect succeeded.",
        "{{broker}}",
        lowest("broker", "wsmb_broker_connected"),
        good="connected",
        bad="away",
        bad_at=0,
        span=8,
    ),
    states(
        "Entrances",
        "One stops while its broker is away or the store is full.",
        "{{service}}: {{entrance}}",
        highest("service, entrance", "wsmb_broker_consuming", SERVICE),
        good="consuming",
        bad="stopped",
        bad_at=0,
        span=8,
    ),
    graph(
        "Deliveries",
        "By what became of them.",
        "ops",
        {"{{service}} {{result}}": rate("service, result", "wsmb_broker_deliveries_total", SERVICE)},
        8,
    ),
]

DASHBOARD = board(
    "queues",
    __doc__,
    ["service"],
    {
        "Queues": QUEUES,
        "Order, dedupe and the store": GUARANTEES,
        "Nodes": NODES,
        "Aggregates and copies": FLOWS,
        "Procedures": PROCEDURES,
        "Brokers": BROKERS,
    },
)
