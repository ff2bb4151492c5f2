"""What the checks of deploy/ share."""

import os
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import requests
import yaml

from bus import Bus
from processes import free_ports, serving

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
SHOP = ROOT / "config" / "examples" / "shop"
WSMB = os.environ["WSMB"]
SECONDS = 120


def output(*command, **options):
    """What a command prints. It must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout + done.stderr


def load(file):
    return yaml.safe_load(file.read_text())


def eventually(check):
    """Calls `check` until its assertions hold."""
    deadline = time.monotonic() + SECONDS
    while True:
        try:
            return check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def addresses(count):
    return [f"127.0.0.1:{port}" for port in free_ports(count)]


def order(name, customer="C-42"):
    return (SHOP / "order.xml").read_text().replace("A-1001", name).replace("C-42", customer)


def post(url, envelope):
    return requests.post(url, envelope, headers={"Content-Type": "text/xml"}, timeout=SECONDS)


@contextmanager
def started(command, scratch, **variables):
    """Runs a shipped `wsmb run` command on free loopback ports, with its data in `scratch`."""
    listen, admin = addresses(2)
    variables |= {"WSMB_DATA": scratch / "data"}
    command = ["env", *(f"{name}={value}" for name, value in variables.items()), *command]
    command += ["--listen", listen, "--admin", admin]
    with serving(command, f"http://{admin}/readyz", scratch / "wsmb.log"):
        yield Bus(f"http://{listen}", f"http://{admin}")


def drain_seconds(settings):
    """The time that a bus with these settings may take to stop."""
    written = settings.get("limits", {}).get("drain_timeout")
    if written is None:
        reference = output(WSMB, "schema", "--markdown")
        written = re.search(r"`drain_timeout`.*Default: `(.*)`", reference)[1]
    return sum(int(n) * {"m": 60, "s": 1}[unit] for n, unit in re.findall(r"(\d+)([a-z]+)", written))
