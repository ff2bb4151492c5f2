"""Each bus's configuration, certificates and use of its machine."""

from panels import board, graph, number, states, table
from promql import WINDOW, highest, lowest, rate, series, total

EXPIRY = "wsmb_certificate_expiry_timestamp_seconds"
UPTIME = f"time() - {series('process_start_time_seconds')}"

NOW = [
    number("Buses", "Those that answered the last scrape.", "short", total("", "wsmb_build_info"), good=1),
    number(
        "Refused configurations",
        "Buses whose last reload failed. `wsmb check` says why.",
        "short",
        f"sum(1 - {series('wsmb_config_last_reload_successful')})",
        bad=1,
    ),
    number(
        "Awaiting a restart",
        "Buses whose file has a change that a reload cannot apply.",
        "short",
        total("", "wsmb_config_needs_restart"),
        bad=1,
    ),
    number(
        "Drifted contracts",
        "Changed at the back end, and not adopted.",
        "short",
        f"sum({highest('contract', 'wsmb_contract_drifted')})",
        bad=1,
    ),
    number(
        "Next certificate expires in",
        "Of all that are configured.",
        "s",
        lowest("", EXPIRY) + " - time()",
        good=21 * 86400,
    ),
    number(
        "Memory budget used",
        "Of `limits.in_flight`. From 75%, new requests get 503.",
        "percentunit",
        f"max({series('wsmb_memory_in_flight_bytes')} / {series('wsmb_memory_limit_bytes')})",
        bad=0.6,
    ),
]

CONFIGURATION = [
    graph(
        "Reloads", "A `failure` changes nothing.", "ops", {"{{result}}": rate("result", "wsmb_config_reloads_total")}, 8
    ),
    graph(
        "Former configurations",
        "Those that still have work in flight.",
        "short",
        {"{{instance}}": series("wsmb_config_draining")},
        8,
    ),
    table(
        "Age of the configuration",
        "The time since the start or the last good reload.",
        "age",
        "s",
        "time() - " + highest("instance", "wsmb_config_last_reload_success_timestamp_seconds"),
        8,
    ),
    states(
        "Contracts",
        "Compared with the back end's at each reload. `wsmb reload --adopt` takes the new one.",
        "{{contract}}",
        highest("contract", "wsmb_contract_drifted"),
        good="same",
        bad="drifted",
        bad_at=1,
    ),
    table(
        "Certificates",
        "Replace the file, and reload.",
        "expires in",
        "s",
        lowest("file, subject, serial", EXPIRY) + " - time()",
        rising=True,
    ),
]

RECORDS = [
    graph(
        "Left out of the history",
        "Messages came too fast, or the store refused them.",
        "ops",
        {"{{service}}": rate("service", "wsmb_history_skipped_total")},
    ),
    graph(
        "Spans lost",
        "Batches that the collector did not take.",
        "ops",
        {"{{instance}}": rate("instance", "wsmb_span_export_failures_total")},
    ),
]

MACHINE = [
    graph(
        "Memory",
        "The whole process, and what messages hold of it.",
        "bytes",
        {
            "{{instance}} resident": series("process_resident_memory_bytes"),
            "{{instance}} messages": series("wsmb_memory_in_flight_bytes"),
        },
    ),
    graph(
        "CPU",
        "100% is one core.",
        "percentunit",
        {"{{instance}}": f"rate({series('process_cpu_seconds_total')}[{WINDOW}])"},
    ),
    graph(
        "Open files and threads",
        "Each connection is an open file.",
        "short",
        {"{{instance}} files": series("process_open_fds"), "{{instance}} threads": series("process_threads")},
    ),
    table(
        "Versions",
        "What each bus runs, and since when.",
        "running for",
        "s",
        f"sum by (instance, version) ({series('wsmb_build_info')} * on (job, instance) group_left () ({UPTIME}))",
    ),
]

DASHBOARD = board(
    "process",
    __doc__,
    [],
    {"Now": NOW, "Configuration": CONFIGURATION, "History and tracing": RECORDS, "Machine": MACHINE},
)
