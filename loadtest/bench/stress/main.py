"""A run, and its report."""

import argparse

from .. import nginx
from ..command import fail_on
from ..set_up import set_up
from . import busy, idle, stall

_TRIALS = {"busy": busy.trial, "idle": idle.trial, "stall": stall.trial}


def main() -> None:
    parser = argparse.ArgumentParser(description="Stresses the wsmb binary named by WSMB.")
    parser.add_argument("--trial", action="append", choices=_TRIALS, help="default: all")
    chosen, rig, broken = parser.parse_args().trial or _TRIALS, set_up(1), []
    with nginx.back_end(rig):
        for name in chosen:
            findings = _TRIALS[name](rig)
            print(findings.markdown(), flush=True)
            broken += findings.broken
    fail_on(broken)
