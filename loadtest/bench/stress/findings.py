"""A trial's table, and the cases in which its promise did not hold."""

from dataclasses import dataclass, field

from ..table import table

CORES = {"one": False, "all": True}
"""Whether the bus runs on all cores, by the word for it in a table."""


@dataclass
class Findings:
    promise: str
    labels: list[str]
    figures: list[str]
    rows: list[list[str]] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)

    def add(self, labels: list[str], figures: list[str], problem: str | None) -> None:
        self.rows.append([*labels, *figures, "NO" if problem else "yes"])
        if problem:
            self.broken.append(f"{', '.join(labels)}: {problem}")

    def markdown(self) -> str:
        headings = [*self.labels, *self.figures, "Holds"]
        return "\n".join([self.promise, "", *table(headings, self.rows, len(self.labels))])
