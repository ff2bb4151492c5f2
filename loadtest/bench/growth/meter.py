"""What a running bus or a command spends."""

import os
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from ..process import Command
from ..rig import BenchError

_PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


class Meter:
    """Counts from now on."""

    def __init__(self, pid: int) -> None:
        # This sets the peak back to the present size. See proc_pid_clear_refs(5).
        Path(f"/proc/{pid}/clear_refs").write_text("5")
        self._pid, self._started, self._cpu = pid, time.monotonic(), cpu_seconds(pid)

    def read(self) -> Cost:
        cpu = cpu_seconds(self._pid) - self._cpu
        return Cost(time.monotonic() - self._started, cpu, peak_mb(self._pid))


def cpu_seconds(pid: int) -> float:
    """/proc counts only in hundredths, so this reads the clock of clock_getcpuclockid(3)."""
    return time.clock_gettime(~pid << 3 | 2)


def peak_mb(pid: int) -> float:
    """0 for a process that is ending."""
    match = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(match[1]) / 1024 if match else 0


def run(command: Command, folder: Path) -> tuple[Cost, bytes]:
    """Also gives what it printed."""
    with tempfile.TemporaryFile(dir=folder) as output:
        started, peak = time.monotonic(), 0.0
        with subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as child:
            # The kernel's own figure for a child's peak would include this program's memory.
            while not os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                peak = max(peak, peak_mb(child.pid))
                if time.monotonic() > started + _PATIENCE_SECONDS:
                    child.kill()
                time.sleep(0.002)
            cost = Cost(time.monotonic() - started, cpu_seconds(child.pid), peak)
        output.seek(0)
        printed = output.read()
    if child.returncode != 0:
        raise BenchError(f"{' '.join(map(str, command))} failed: {printed[-1000:]!r}")
    return cost, printed
