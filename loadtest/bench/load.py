"""One round of load from wrk, and what it cost the proxy."""

import json
import subprocess
import time
from dataclasses import dataclass

from .client import BRANCH_HEADER, PATH, Reply, Request
from .process import Process, pinned
from .rig import LOADTEST, LOOPBACK, BenchError, Rig

_GRACE_SECONDS = 30


@dataclass(frozen=True)
class Round:
    cpu_us_per_message: float
    messages_per_second: float
    p99_ms: float
    resident_mb: float
    core_busy_percent: float


@dataclass(frozen=True)
class Load:
    """A request for a running proxy, with the reply that it must get every time."""

    rig: Rig
    proxy: Process
    port: int
    request: Request
    reply: Reply

    def run(self, seconds: int) -> Round:
        command = pinned(self.rig.load_core, self._wrk(seconds))
        cpu_before = self.proxy.cpu_seconds()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
            try:
                resident_mb = self._peak_memory_during(wrk, seconds + 2 * _GRACE_SECONDS)
            finally:
                wrk.kill()
            output, _ = wrk.communicate()
        cpu = self.proxy.cpu_seconds() - cpu_before
        if wrk.returncode != 0:
            raise BenchError(f"wrk failed: {output}")
        totals = json.loads(output.splitlines()[-1])
        if totals["wrong"] or totals["lost"] or not totals["messages"]:
            raise BenchError(
                "of {messages} replies, {wrong} were wrong, and {lost} more were lost".format(
                    **totals
                )
            )
        elapsed = totals["seconds"]
        return Round(
            cpu_us_per_message=cpu / totals["messages"] * 1e6,
            messages_per_second=totals["messages"] / elapsed,
            p99_ms=totals["p99_microseconds"] / 1e3,
            resident_mb=resident_mb,
            core_busy_percent=cpu / elapsed * 100,
        )

    def _wrk(self, seconds: int) -> list[str]:
        folder = self.rig.folder("wrk")
        (folder / "request").write_bytes(self.request.body)
        (folder / "reply").write_bytes(self.reply.body)
        return [
            "wrk",
            "--threads=1",
            f"--connections={self.rig.connections}",
            f"--duration={seconds + _GRACE_SECONDS}s",
            f"--timeout={_GRACE_SECONDS}s",
            f"--script={LOADTEST / 'load.lua'}",
            *(f"--header={name}: {value}" for name, value in self.request.headers.items()),
            f"http://{LOOPBACK}:{self.port}{PATH}",
            "--",
            *(str(folder / name) for name in ("request", "reply")),
            BRANCH_HEADER,
            str(self.reply.branch),
            str(seconds),
            str(self.rig.connections),
        ]

    def _peak_memory_during(self, wrk: subprocess.Popen[str], seconds: int) -> float:
        deadline = time.monotonic() + seconds
        peak = 0.0
        while wrk.poll() is None and time.monotonic() < deadline:
            peak = max(peak, self.proxy.resident_mb())
            time.sleep(0.05)
        return peak
