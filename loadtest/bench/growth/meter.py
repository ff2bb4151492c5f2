"""What a running bus or a command spends."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..process import Command, Process
from ..rig import BenchError

_PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


class Meter:
    """Counts from now on."""

    def __init__(self, process: Process) -> None:
        # This sets the peak back to the present size. See proc_pid_clear_refs(5).
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")
        self._process, self._started, self._cpu = process, time.monotonic(), process.cpu_seconds()

    def read(self) -> Cost:
        cpu = self._process.cpu_seconds() - self._cpu
        return Cost(time.monotonic() - self._started, cpu, self._process.peak_resident_mb())


def run(command: Command, folder: Path) -> tuple[Cost, bytes]:
    """Also gives what it printed."""
    with tempfile.TemporaryFile(dir=folder) as output:
        started, peak = time.monotonic(), 0.0
        with subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as child:
            process = Process(child.pid, seconds_to_ready=0)
            # The kernel's own figure for a child's peak would include this program's memory.
            while not os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                # A process that is ending has no size.
                with suppress(BenchError):
                    peak = max(peak, process.peak_resident_mb())
                if time.monotonic() > started + _PATIENCE_SECONDS:
                    child.kill()
                time.sleep(0.002)
            cost = Cost(time.monotonic() - started, process.cpu_seconds(), peak)
        output.seek(0)
        printed = output.read()
    if child.returncode != 0:
        raise BenchError(f"{' '.join(map(str, command))} failed: {printed[-1000:]!r}")
    return cost, printed
