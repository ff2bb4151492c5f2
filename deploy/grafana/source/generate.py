"""Writes the dashboards into the folder that is named. `make dashboards` runs it."""

import sys
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

import destinations
import overview
import process
import queues

for module in (overview, destinations, queues, process):
    text = JSONEncoder(sort_keys=True, indent=1).encode(module.DASHBOARD)
    Path(sys.argv[1], f"{module.__name__}.json").write_text(text + "\n")
