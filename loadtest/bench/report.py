"""Writes the results as Markdown, JSON and SVG."""

import json
import platform
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

from .amqp.results import MessagingResults
from .cluster.results import ClusterResults
from .measure import Result, Start
from .plot import plot
from .procedures.results import ProcedureResults
from .queue.results import QueueResults
from .table import table

_HEADINGS = [
    *("Scenario", "Payload", "Proxy", "CPU µs/message", "CPU / nginx", "CPU / Camel"),
    *("CPU / CXF, native", "CPU / plain", "Messages/s", "p99 ms"),
    *("Memory MB", "Memory / Camel", "Core busy"),
]


@dataclass
class Report:
    setup: dict[str, str]
    start: Start | None = None
    results: list[Result] = field(default_factory=list)
    queue: QueueResults = field(default_factory=QueueResults)
    cluster: ClusterResults = field(default_factory=ClusterResults)
    procedures: ProcedureResults = field(default_factory=ProcedureResults)
    messaging: MessagingResults = field(default_factory=MessagingResults)

    def write(self, folder: Path) -> None:
        (folder / "results.md").write_text(self.markdown(), encoding="utf-8")
        results = [
            asdict(result) | asdict(result.medians()) | self._ratios(result)
            for result in self.results
        ]
        document = asdict(self) | {"results": results}
        (folder / "results.json").write_text(json.dumps(document, indent=2) + "\n")
        own = [result for result in self.results if result.proxy == "wsmb"]
        ratios = {(result.scenario, result.payload): self._ratios(result) for result in own}
        (folder / "results.svg").write_text(plot(ratios), encoding="utf-8")

    def markdown(self) -> str:
        lines = table(_HEADINGS, [*map(self._row, self.results)], labels=3)
        if not all(result.warmed_up for result in self.results):
            lines += ["† Not steady when `--warm-up` ran out: do not quote ratios to it.", ""]
        lines += self.queue.markdown() + self.cluster.markdown() + self.procedures.markdown()
        lines += self.messaging.markdown()
        if start := self.start:
            ready, idle = f"{start.ready_ms:.0f} ms", f"{start.idle_resident_mb:.1f} MB"
            lines += [f"wsmb is ready in {ready}, and holds {idle} when idle.", ""]
        lines += [f"- {name}: {value}" for name, value in self.setup.items()]
        return "\n".join(lines) + "\n"

    def _row(self, result: Result) -> list[str]:
        figures = result.medians()
        ratios = {name: f"{ratio:.2f}" for name, ratio in self._ratios(result).items()}
        return [
            result.scenario,
            result.payload,
            result.proxy + ("" if result.warmed_up else " †"),
            f"{figures.cpu_us_per_message:,.1f}",
            ratios.get("cpu_to_nginx", ""),
            ratios.get("cpu_to_camel", ""),
            ", ".join(ratios[key] for key in ("cpu_to_cxf", "cpu_to_cxf-native") if key in ratios),
            ratios.get("cpu_to_plain", ""),
            f"{figures.messages_per_second:,.0f}",
            f"{figures.p99_ms:,.1f}",
            f"{figures.resident_mb:,.0f}",
            ratios.get("memory_to_camel", ""),
            f"{figures.core_busy_percent:.0f}%",
        ]

    def _ratios(self, result: Result) -> dict[str, float]:
        """wsmb against each peer. Rounds are paired, since neighbours in time share the drift."""
        ratios = {}
        for peer in self.results if result.proxy == "wsmb" else []:
            same_load = (peer.scenario, peer.payload) == (result.scenario, result.payload)
            if same_load and peer is not result:
                pairs = list(zip(result.rounds, peer.rounds, strict=True))
                ratios[f"cpu_to_{peer.proxy}"] = median(
                    ours.cpu_us_per_message / theirs.cpu_us_per_message for ours, theirs in pairs
                )
                ratios[f"memory_to_{peer.proxy}"] = median(
                    ours.resident_mb / theirs.resident_mb for ours, theirs in pairs
                )
        return ratios


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, Linux {platform.release()}"
