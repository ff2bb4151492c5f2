"""The procedures' figures, and their part of the report."""

from dataclasses import dataclass, field
from statistics import median

from ..queue.results import Pace
from ..table import table

TASKS = 6
"""Of each instance."""


@dataclass
class ProcedureResults:
    rounds: dict[str, list[Pace]] = field(default_factory=dict)
    """By store. A message here is a task."""

    def markdown(self) -> list[str]:
        headings = ["Procedures on", "Tasks/s", "Instances/s", "Bus µs/task", "Memory MB"]
        return table(headings, [[store, *_cells(own)] for store, own in self.rounds.items()], 1)


def _cells(rounds: list[Pace]) -> list[str]:
    tasks = median(pace.messages_per_second for pace in rounds)
    cpu = median(pace.cpu_us_per_message for pace in rounds)
    memory = max(pace.resident_mb for pace in rounds)
    return [f"{figure:,.0f}" for figure in (tasks, tasks / TASKS, cpu, memory)]
