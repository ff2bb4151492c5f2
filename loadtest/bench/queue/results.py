"""The queue's figures, and their part of the report."""

from dataclasses import dataclass, field
from statistics import median

from ..table import table

_HEADINGS = [
    *("Queue", "Work", "Messages/s", "Rate / direct", "Rate / empty"),
    *("CPU µs/message", "Memory MB", "Core busy"),
]


@dataclass(frozen=True)
class Pace:
    messages_per_second: float
    cpu_us_per_message: float
    resident_mb: float


@dataclass(frozen=True)
class Row:
    case: str
    work: str
    rounds: list[Pace]
    to_direct: float
    to_empty: float | None

    def cells(self) -> list[str]:
        busy = median(pace.messages_per_second * pace.cpu_us_per_message for pace in self.rounds)
        return [
            self.case,
            self.work,
            f"{median(pace.messages_per_second for pace in self.rounds):,.0f}",
            f"{self.to_direct:.2f}",
            "" if self.to_empty is None else f"{self.to_empty:.2f}",
            f"{median(pace.cpu_us_per_message for pace in self.rounds):,.1f}",
            f"{max(pace.resident_mb for pace in self.rounds):,.0f}",
            f"{busy / 1e4:.0f}%",
        ]


@dataclass(frozen=True)
class Backlog:
    messages: int
    keys: int
    held_keys: int
    filling: Pace
    store_mb: float
    ready_after_kill_ms: float
    ready_after_term_ms: float
    resident_after_restart_mb: float

    def sentences(self) -> str:
        return (
            f"The backlog has {self.messages:,} messages over {self.keys:,} keys, of which "
            f"{self.held_keys:,} are held, and takes {self.store_mb:,.0f} MB on disk. It filled at "
            f"{self.filling.messages_per_second:,.0f} messages/s, in at most "
            f"{self.filling.resident_mb:,.0f} MB of memory. The bus is ready "
            f"{self.ready_after_kill_ms:,.0f} ms into a start after SIGKILL, and "
            f"{self.ready_after_term_ms:,.0f} ms after SIGTERM, and then holds "
            f"{self.resident_after_restart_mb:,.0f} MB."
        )


@dataclass
class QueueResults:
    rows: list[Row] = field(default_factory=list)
    backlog: Backlog | None = None

    def markdown(self) -> list[str]:
        lines = table(_HEADINGS, [row.cells() for row in self.rows], labels=2)
        return lines + ([self.backlog.sentences(), ""] if self.backlog else [])


def ratio(ours: list[Pace], theirs: list[Pace]) -> float:
    """Rounds are paired, since neighbours in time share the machine's drift."""
    pairs = zip(ours, theirs, strict=True)
    return median(one.messages_per_second / other.messages_per_second for one, other in pairs)
