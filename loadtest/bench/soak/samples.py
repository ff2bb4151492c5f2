"""What the bus held in each second, and whether that stayed flat."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from ..process import Process
from ..table import table


@dataclass(frozen=True)
class Gauge:
    name: str
    leeway: float
    """By how much it may rise and still count as flat."""
    values: list[float]

    def rise(self) -> float:
        """From the second quarter of the run to the last. The first is the warm-up."""
        quarter = len(self.values) // 4
        return median(self.values[-quarter:]) - median(self.values[quarter : 2 * quarter])


class Samples:
    def __init__(self, process: Process) -> None:
        self._process = process
        self.gauges = [
            Gauge("Resident MB", 4, []),
            Gauge("Descriptors", 5, []),
            Gauge("Threads", 5, []),
        ]
        self._cpu_seconds = [process.cpu_seconds()]

    def take(self) -> None:
        process = self._process
        now = [process.resident_mb(), process.descriptors(), process.threads()]
        for gauge, value in zip(self.gauges, now, strict=True):
            gauge.values.append(value)
        self._cpu_seconds.append(process.cpu_seconds())

    def problems(self) -> list[str]:
        risen = (gauge for gauge in self.gauges if gauge.rise() > gauge.leeway)
        return [f"{gauge.name} rose by {gauge.rise():.1f}" for gauge in risen]

    def markdown(self) -> list[str]:
        rows = []
        for start in range(0, len(self._cpu_seconds) - 1, 60):
            cpu = (self._cpu_seconds[start + 60] - self._cpu_seconds[start]) / 60
            spreads = (_spread(gauge.values[start : start + 60]) for gauge in self.gauges)
            rows.append([str(start // 60 + 1), *spreads, f"{cpu:.0%}"])
        rows.append(["Rise", *(f"{gauge.rise():+.1f}" for gauge in self.gauges), ""])
        headings = ["Minute", *(f"{gauge.name}: median, most" for gauge in self.gauges), "CPU"]
        return table(headings, rows, labels=1)


def _spread(values: Sequence[float]) -> str:
    return f"{median(values):.0f}, {max(values):.0f}"
