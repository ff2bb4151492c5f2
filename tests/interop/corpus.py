"""The contracts in WSMB_CORPUS."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path

CORPUS = Path(os.environ["WSMB_CORPUS"]).resolve()


@dataclass
class Contract:
    entry: Path
    operations: int
    zeep_reads_it: bool
    is_literal: bool

    @property
    def name(self):
        return self.entry.relative_to(CORPUS / "wsdl").parts[0]


def contracts():
    with (CORPUS / "index.tsv").open(newline="") as index:
        return [
            Contract(
                CORPUS / row["entry"],
                int(row["porttype_operations"]),
                any(row[column] == "yes" for column in row if column.startswith("zeep_loads")),
                "encoded" not in row["style"],
            )
            for row in csv.DictReader(index, delimiter="\t")
            if row["entry"].startswith("wsdl/")
        ]
