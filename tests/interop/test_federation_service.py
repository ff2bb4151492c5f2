"""The federation example, on two linked buses, as its tour runs it."""

import os
import subprocess
from pathlib import Path

from processes import free_ports

TOUR = Path(__file__).parents[2] / "config/examples/federation/tour"
PORTS = [
    "HEAD_OFFICE_PORT",
    "HEAD_OFFICE_ADMIN_PORT",
    "BRANCH_PORT",
    "BRANCH_ADMIN_PORT",
    "SERVICES_PORT",
]


def test_the_tour_shows_what_its_readme_says():
    ports = dict(zip(PORTS, map(str, free_ports(len(PORTS))), strict=True))
    tour = subprocess.run(
        [TOUR], env=os.environ | ports, capture_output=True, text=True, timeout=120, check=False
    )
    shown = (TOUR.parent / "README.md").read_text().split("```text\n")[1].split("```")[0]
    assert (tour.stdout, tour.returncode) == (shown, 0), tour.stderr
