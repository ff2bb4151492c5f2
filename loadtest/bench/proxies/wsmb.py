"""wsmb, with its default settings."""

import json
import os
import tempfile
from contextlib import AbstractContextManager

from ..client import PATH, status_of
from ..payloads import NAMESPACES
from ..process import Process, free_port, output_of, serving
from ..rig import CONTRACT, LOOPBACK, BenchError, Rig
from ..scenarios import Scenario


class Wsmb:
    name = "wsmb"
    compiler_threads: str | None = None

    def __init__(self) -> None:
        self.binary = os.environ.get("WSMB", "")
        if not os.access(self.binary, os.X_OK):
            raise BenchError("set WSMB to the path of the wsmb release binary")

    def version(self) -> str:
        return output_of([self.binary, "--version"])

    def serve(self, rig: Rig, scenario: Scenario, port: int) -> AbstractContextManager[Process]:
        folder = rig.folder(f"wsmb-{scenario.name}")
        admin = free_port()
        service = {"wsdl": str(CONTRACT / "orders.wsdl"), "to": f"{rig.back_end}/default"}
        settings = {
            "listen": f"{LOOPBACK}:{port}",
            "admin": {"listen": f"{LOOPBACK}:{admin}"},
            "store": tempfile.mkdtemp(prefix="store-", dir=folder),
            "namespaces": NAMESPACES,
            "services": {PATH.lstrip("/"): service | scenario.service(rig)},
        }
        file = folder / "wsmb.yaml"
        file.write_text(json.dumps(settings, indent=2))  # JSON is YAML.
        return serving(
            [self.binary, "run", file],
            rig.proxy_core,
            folder / "wsmb.log",
            lambda: status_of(admin, "/readyz") == 200,
        )
