"""A private PostgreSQL on loopback, which syncs every commit."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..process import Command, free_port, output_of, serving
from ..rig import LOOPBACK, BenchError, Rig

SETTINGS = {"shared_buffers": "1GB", "max_wal_size": "4GB"}
"""What differs from the defaults, which are meant for a machine of 1 GB."""


@dataclass(frozen=True)
class Database:
    pid: int
    port: int

    def fresh(self, name: str) -> str:
        """The URL of an empty database. The one that had this name is gone."""
        self.ask("postgres", f"DROP DATABASE IF EXISTS {name}")
        self.ask("postgres", f"CREATE DATABASE {name}")
        return self._url(name)

    def size_mb(self, name: str) -> float:
        return int(self.ask(name, f"SELECT pg_database_size('{name}')")) / 2**20

    def ask(self, name: str, sql: str) -> str:
        return output_of([_program("psql"), "-XAtq", "-c", sql, self._url(name)])

    def cpu_seconds(self) -> float:
        """Of all its processes, those that have ended included."""
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        ticks = 0
        for pid in [self.pid, *children]:
            with suppress(FileNotFoundError, ProcessLookupError):
                fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                ticks += sum(map(int, fields[11:15]))
        return ticks / os.sysconf("SC_CLK_TCK")

    def _url(self, name: str) -> str:
        return f"postgres://wsmb@{LOOPBACK}:{self.port}/{name}"


def version() -> str:
    return output_of([_program("postgres"), "--version"])


def _program(name: str) -> str:
    packaged = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := str(packaged[-1]) if packaged else shutil.which(name):
        return found
    raise BenchError(f"PostgreSQL's {name} is not installed")


def _as_owner(command: Command) -> Command:
    """PostgreSQL does not run as root."""
    account = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
    return [*(account if os.geteuid() == 0 else []), "env", "--chdir=/", *command]


@contextmanager
def private_database(rig: Rig) -> Iterator[Database]:
    # Unlike the scratch folder, this is within every user's reach, and unlike /tmp it is on a disk.
    with tempfile.TemporaryDirectory(prefix="wsmb-bench-", dir="/var/tmp") as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
        port, log = free_port(), rig.folder("database") / "postgres.log"
        output_of(_as_owner([_program("initdb"), "-D", folder, "-U", "wsmb", "-A", "trust"]))
        settings = [f"--{name}={value}" for name, value in SETTINGS.items()]
        server = [_program("postgres"), "-D", folder, "-h", LOOPBACK, "-p", str(port), "-k", ""]
        probe = [_program("pg_isready"), "-q", "-h", LOOPBACK, "-p", str(port)]

        def ready() -> bool:
            return subprocess.run(probe).returncode == 0

        with serving(_as_owner(server + settings), rig.load_core, log, ready) as process:
            try:
                yield Database(process.pid, port)
            finally:
                # An orderly stop would first write out all that is about to be removed.
                output_of(_as_owner([_program("pg_ctl"), "stop", "-D", folder, "-m", "immediate"]))
