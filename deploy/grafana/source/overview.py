"""Which operation is failing, and why."""

from panels import board, graph, number, table
from promql import OPERATION, SERVICE, WINDOW, highest, quantile, rate, recent, series, total

MESSAGES = "wsmb_messages_total"
DURATION = "wsmb_message_duration_seconds"
STEP = "service, destination, stage, step"
STEP_LEGEND = "{{service}}{{destination}} {{stage}}: {{step}}"


def share(outcomes: str) -> str:
    part = rate("", MESSAGES, OPERATION, f'outcome=~"{outcomes}"')
    return f"({part}) / ({rate('', MESSAGES, OPERATION)} > 0)"


NOW = [
    number("Requests", "Those of `service:` destinations included.", "reqps", rate("", MESSAGES, OPERATION)),
    number(
        "Failed",
        "The bus failed, or a back end gave an error that is no SOAP fault.",
        "percentunit",
        share("failed|error"),
        bad=0.05,
    ),
    number(
        "Faults and refusals",
        "A back end's faults, and requests that the bus refused as wrong.",
        "percentunit",
        share("fault|rejected"),
        bad=0.25,
    ),
    number("Latency, p99", "From a request's last byte to its reply.", "s", quantile(0.99, "", DURATION, OPERATION)),
    number("In flight", "Requests being handled.", "short", total("", "wsmb_messages_in_flight", SERVICE)),
    number(
        "Stuck messages",
        "Dead, expired or in doubt. See `wsmb queue summary`.",
        "short",
        "sum("
        + highest("service, destination, state", "wsmb_queue_messages", SERVICE, 'state=~"dead|expired|in-doubt"')
        + ")",
        bad=1,
    ),
    table(
        "What failed in the last 5 minutes",
        "A `fault` or an `error` is the back end's. `rejected` and `failed` are the bus's, and have a code.",
        "requests",
        "short",
        recent("service, operation, outcome", MESSAGES, OPERATION, 'outcome=~"fault|error|rejected|failed"'),
    ),
    table(
        "The bus's faults in the last 5 minutes",
        "docs/faults.md has the remedy for each code. An unknown path has no service.",
        "faults",
        "short",
        recent("service, code", "wsmb_faults_total", SERVICE),
    ),
]

TRAFFIC = [
    graph(
        "Requests by outcome",
        "`accepted` is stored, to be delivered later.",
        "reqps",
        {"{{outcome}}": rate("outcome", MESSAGES, OPERATION)},
    ),
    graph(
        "Requests by operation",
        "The ten busiest.",
        "reqps",
        {"{{service}} {{operation}}": f"topk(10, {rate('service, operation', MESSAGES, OPERATION)})"},
    ),
    graph(
        "Latency",
        "From a request's last byte to its reply.",
        "s",
        {f"p{rank}": quantile(rank / 100, "", DURATION, OPERATION) for rank in (50, 95, 99)},
    ),
    graph(
        "Latency by operation, p95",
        "The ten slowest.",
        "s",
        {"{{service}} {{operation}}": f"topk(10, {quantile(0.95, 'service, operation', DURATION, OPERATION)})"},
    ),
]

FAULTS = [
    graph(
        "The bus's faults by code",
        "docs/faults.md has the remedy for each code.",
        "reqps",
        {"{{service}} {{code}}": rate("service, code", "wsmb_faults_total", SERVICE)},
    ),
    graph(
        "Validation failures",
        "Those of `report` mode went through. The console groups them by cause.",
        "reqps",
        {
            "{{service}} {{operation}} {{stage}} ({{mode}})": rate(
                "service, operation, stage, mode", "wsmb_validation_failures_total", OPERATION
            )
        },
    ),
]

STEPS = [
    graph(
        "Time per step, p95",
        "How long a message spends in each step.",
        "s",
        {STEP_LEGEND: quantile(0.95, STEP, "wsmb_step_duration_seconds", SERVICE)},
        8,
    ),
    graph(
        "Time spent in steps",
        "At 100%, a step works on one message all the time.",
        "percentunit",
        {STEP_LEGEND: f"sum by ({STEP}) (rate({series('wsmb_step_duration_seconds_sum', SERVICE)}[{WINDOW}]))"},
        8,
    ),
    graph(
        "Step failures",
        "Messages that a step stopped.",
        "reqps",
        {STEP_LEGEND: rate(STEP, "wsmb_step_failures_total", SERVICE) + " > 0"},
        8,
    ),
]

DASHBOARD = board(
    "overview", __doc__, ["service", "operation"], {"Now": NOW, "Traffic": TRAFFIC, "Faults": FAULTS, "Steps": STEPS}
)
