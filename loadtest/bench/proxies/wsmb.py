"""wsmb, with its default settings."""

import json
import os
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from ..client import PATH, status_of
from ..payloads import NAMESPACES
from ..process import Process, free_port, output_of, serving
from ..rig import LOOPBACK, BenchError, Rig
from ..scenarios import SCENARIOS, Scenario, Service, with_contract


class Wsmb:
    name = "wsmb"
    compiler_threads: str | None = None

    def __init__(self, on_all_cores: bool = False) -> None:
        self._on_all_cores = on_all_cores
        self.binary = os.environ.get("WSMB", "")
        if not os.access(self.binary, os.X_OK):
            raise BenchError("set WSMB to the path of the wsmb release binary")

    def version(self) -> str:
        return output_of([self.binary, "--version"])

    def serve(self, rig: Rig, scenario: Scenario, port: int) -> AbstractContextManager[Process]:
        folder = rig.folder(f"{self.name}-{scenario.name}")
        store = Path(tempfile.mkdtemp(prefix="store-", dir=folder))
        return self.run(rig, store, scenario.service(rig), port, free_port(), scenario.keys(rig))

    def run(
        self,
        rig: Rig,
        store: Path,
        own: Service,
        port: int,
        admin: int,
        keys: Service | None = None,
    ) -> AbstractContextManager[Process]:
        services = {PATH.lstrip("/"): with_contract(rig, own)}
        return self.run_with(rig, store, {"services": services} | (keys or {}), port, admin)

    def run_with(
        self, rig: Rig, store: Path, keys: Mapping[str, object], port: int, admin: int
    ) -> AbstractContextManager[Process]:
        """The configuration and the log go beside the store."""
        folder = store.parent
        settings = {
            "listen": f"{LOOPBACK}:{port}",
            "admin": {"listen": f"{LOOPBACK}:{admin}"},
            "store": str(store),
            "namespaces": NAMESPACES,
            **keys,
        }
        file = folder / "wsmb.yaml"
        file.write_text(json.dumps(settings, indent=2))  # JSON is YAML.
        return serving(
            [self.binary, "run", file],
            rig.all_cores if self._on_all_cores else rig.proxy_core,
            folder / "wsmb.log",
            lambda: status_of(admin, "/readyz") == 200,
        )


class PlainWsmb(Wsmb):
    """What a feature's cost is measured against: a second wsmb, which runs the baseline."""

    name = "plain"

    def serve(self, rig: Rig, scenario: Scenario, port: int) -> AbstractContextManager[Process]:
        return super().serve(rig, SCENARIOS[scenario.baseline], port)
