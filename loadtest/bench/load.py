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
class Script:
    """A Lua file in loadtest/, and what it is to send."""

    file: str
    headers: dict[str, str]
    arguments: list[str]
    path: str = PATH


@dataclass(frozen=True)
class Load:
    """A request for a running proxy, with the reply that it must get every time."""

    rig: Rig
    proxy: Process
    port: int
    request: Request
    reply: Reply

    def run(self, seconds: int) -> Round:
        return run_script(self.rig, self.proxy, self.port, self.script(), seconds)[0]

    def script(self) -> Script:
        request, reply = (self.rig.folder("wrk") / name for name in ("request", "reply"))
        request.write_bytes(self.request.body)
        reply.write_bytes(self.reply.body)
        arguments = [str(request), str(reply), BRANCH_HEADER, str(self.reply.branch)]
        return Script("load.lua", self.request.headers, arguments, self.request.path)


def run_script(
    rig: Rig, proxy: Process, port: int, script: Script, seconds: int
) -> tuple[Round, int]:
    """Also gives the number of messages."""
    command = pinned(rig.load_core, _wrk(rig, port, script, seconds))
    cpu_before = proxy.cpu_seconds()
    # Lua looks for round.lua in the working directory.
    with subprocess.Popen(command, cwd=LOADTEST, stdout=subprocess.PIPE, text=True) as wrk:
        try:
            resident_mb = _peak_memory_during(proxy, wrk, seconds + 2 * _GRACE_SECONDS)
        finally:
            wrk.kill()
        output, _ = wrk.communicate()
    cpu = proxy.cpu_seconds() - cpu_before
    if wrk.returncode != 0:
        raise BenchError(f"wrk failed: {output}")
    totals = json.loads(output.splitlines()[-1])
    if totals["wrong"] or totals["lost"] or not totals["messages"]:
        raise BenchError(
            "of {messages} replies, {wrong} were wrong, and {lost} more were lost".format(**totals)
        )
    messages, elapsed = totals["messages"], totals["seconds"]
    figures = Round(
        cpu_us_per_message=cpu / messages * 1e6,
        messages_per_second=messages / elapsed,
        p99_ms=totals["p99_microseconds"] / 1e3,
        resident_mb=resident_mb,
        core_busy_percent=cpu / elapsed * 100,
    )
    return figures, messages


def _wrk(rig: Rig, port: int, script: Script, seconds: int) -> list[str]:
    return [
        "wrk",
        "--threads=1",
        f"--connections={rig.connections}",
        f"--duration={seconds + _GRACE_SECONDS}s",
        f"--timeout={_GRACE_SECONDS}s",
        f"--script={script.file}",
        *(f"--header={name}: {value}" for name, value in script.headers.items()),
        f"http://{LOOPBACK}:{port}{script.path}",
        "--",
        str(seconds),
        str(rig.connections),
        *script.arguments,
    ]


def _peak_memory_during(proxy: Process, wrk: subprocess.Popen[str], seconds: int) -> float:
    deadline = time.monotonic() + seconds
    peak = 0.0
    while wrk.poll() is None and time.monotonic() < deadline:
        peak = max(peak, proxy.resident_mb())
        time.sleep(0.05)
    return peak
