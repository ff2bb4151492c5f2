"""A server pinned to its cores, and what /proc says about it."""

import os
import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .rig import LOOPBACK, BenchError

START_SECONDS = 120
_PATIENCE_SECONDS = 120

Command = Sequence[str | Path]
Cores = int | str
"""One core, or a list as taskset takes it."""


@dataclass(frozen=True)
class Process:
    pid: int
    seconds_to_ready: float

    def cpu_seconds(self) -> float:
        """User and system time of all its threads."""
        # /proc counts only in hundredths, so this reads the clock of clock_getcpuclockid(3).
        return time.clock_gettime(~self.pid << 3 | 2)

    def thread_cpu_seconds(self, thread: int) -> float:
        stat = Path(f"/proc/{self.pid}/task/{thread}/stat").read_text()
        # The name may hold spaces, so fields are counted from its end. See proc_pid_stat(5).
        user, system = stat.rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def threads_named(self, word: str) -> list[int]:
        found = []
        for task in Path(f"/proc/{self.pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                if word in (task / "comm").read_text():
                    found.append(int(task.name))
        return found

    def resident_mb(self) -> float:
        return self._status("VmRSS") / 1024

    def peak_resident_mb(self) -> float:
        return self._status("VmHWM") / 1024

    def threads(self) -> int:
        return self._status("Threads")

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def _status(self, field: str) -> int:
        match = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        if match is None:
            raise BenchError(f"process {self.pid} has ended")
        return int(match[1])


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def output_of(command: Command) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        raise BenchError(f"{command[0]} failed:\n{done.stdout}")
    return done.stdout.strip()


def pinned(cores: Cores, command: Command) -> Command:
    return ["taskset", "--cpu-list", str(cores), *command]


@contextmanager
def serving(
    command: Command, cores: Cores, log: Path, ready: Callable[[], bool]
) -> Iterator[Process]:
    with log.open("w") as output:
        started = time.monotonic()
        child = subprocess.Popen(pinned(cores, command), stdout=output, stderr=output)
    try:
        while not ready():
            if child.poll() is not None or time.monotonic() > started + START_SECONDS:
                raise BenchError(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.001)
        yield Process(child.pid, time.monotonic() - started)
    finally:
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(timeout=10)
        child.kill()
        child.wait()


def until(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting until {what}")
        time.sleep(0.01)
