"""What every part of a run shares: folders, cores and the shape of the load."""

from dataclasses import dataclass
from pathlib import Path

LOADTEST = Path(__file__).resolve().parents[1]
CONTRACT = LOADTEST / "contract"
OUTPUT = LOADTEST.parent / "target" / "bench"
LOOPBACK = "127.0.0.1"


class BenchError(Exception):
    """The run cannot give a figure worth reading."""


@dataclass(frozen=True)
class Rig:
    scratch: Path
    proxy_core: int
    load_core: int
    connections: int
    back_end_port: int
    all_cores: str

    @property
    def back_end(self) -> str:
        return f"http://{LOOPBACK}:{self.back_end_port}"

    def folder(self, name: str) -> Path:
        folder = self.scratch / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder
