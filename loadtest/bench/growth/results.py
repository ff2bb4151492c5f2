"""The tables, and the verdict."""

from dataclasses import dataclass

from ..table import table
from .meter import Cost
from .trial import Step

FACTOR = 10
_SLACK = 2.5
"""Caches and a busy machine can double a ratio. A square makes it ten times as large."""
# Smaller figures are mostly noise, and count as these.
_LEAST_CPU_SECONDS = 0.002
_LEAST_MB = 8


@dataclass(frozen=True)
class Row:
    dimension: str
    step: Step
    costs: tuple[Cost, Cost]
    idle_mb: float

    def megabytes(self) -> list[float]:
        return [max(cost.peak_mb - self.idle_mb, 0) for cost in self.costs]

    def cpu_ratio(self) -> float:
        least = 0 if self.step.is_flat else _LEAST_CPU_SECONDS
        small, large = (max(cost.cpu_seconds, least) for cost in self.costs)
        return large / small

    def memory_ratio(self) -> float:
        small, large = (max(own, _LEAST_MB) for own in self.megabytes())
        return large / small

    def cpu_bound(self) -> int:
        return 1 if self.step.is_flat else FACTOR

    def holds(self) -> bool:
        return max(self.cpu_ratio() / self.cpu_bound(), self.memory_ratio() / FACTOR) <= _SLACK

    def cells(self) -> list[str]:
        waits = [_ms(cost.seconds) for cost in self.costs if self.step.is_call]
        return [
            self.dimension,
            self.step.name,
            "" if self.holds() else "**too steep**",
            *waits,
            *(_ms(cost.cpu_seconds) for cost in self.costs),
            f"{self.cpu_ratio():.1f} of {self.cpu_bound()}",
            *(f"{own:,.0f}" for own in self.megabytes()),
            f"{self.memory_ratio():.1f}",
        ]


def _ms(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.01 else f"{seconds * 1e3:.2f}"


def report(rows: list[Row]) -> str:
    figures = ["CPU ms, N", "10 N", "Ratio", "MB, N", "10 N", "Ratio"]
    work, calls = (
        [row.cells() for row in rows if row.step.is_call == own] for own in (False, True)
    )
    return "\n".join(
        table(["N", "Work", "", *figures], work, 3)
        + table(["N", "Call", "", "Wait ms, N", "10 N", *figures], calls, 3)
    )
