"""The cluster's figures, and their part of the report."""

from dataclasses import dataclass, field
from statistics import median

from ..queue.results import Pace
from ..table import table


@dataclass(frozen=True)
class Row:
    case: str
    work: str
    rounds: list[Pace]
    database_us: list[float]
    to_sqlite: float

    def cells(self) -> list[str]:
        return [
            self.case,
            self.work,
            f"{median(pace.messages_per_second for pace in self.rounds):,.0f}",
            f"{self.to_sqlite:.2f}",
            f"{median(pace.cpu_us_per_message for pace in self.rounds):,.0f}",
            f"{median(self.database_us):,.0f}",
        ]


@dataclass(frozen=True)
class Minute:
    accepted_per_second: float
    delivered_per_second: float
    backlog: int
    database_mb: float
    resident_mb: float


@dataclass
class ClusterResults:
    rows: list[Row] = field(default_factory=list)
    minutes: list[Minute] = field(default_factory=list)
    delivered_per_second: dict[int, list[float]] = field(default_factory=dict)
    """By the milliseconds that the back end takes, from one node, from two and so on."""

    def markdown(self) -> list[str]:
        headings = ["PostgreSQL", "Work", "Messages/s", "Rate / SQLite", "Bus µs", "Database µs"]
        lines = table(headings, [row.cells() for row in self.rows], labels=2)
        headings = ["Minute", "Accepted/s", "Delivered/s", "Backlog", "Database MB", "Bus MB"]
        minutes = [
            [str(number), *(f"{figure:,.0f}" for figure in vars(minute).values())]
            for number, minute in enumerate(self.minutes, 1)
        ]
        lines += table(headings, minutes, labels=1)
        nodes = [
            [f"{ms} ms", str(count), f"{rate:,.0f}", f"{rate / rates[0]:.2f}"]
            for ms, rates in self.delivered_per_second.items()
            for count, rate in enumerate(rates, 1)
        ]
        return lines + table(["Back end", "Nodes", "Delivered/s", "Of one node's"], nodes, labels=1)
