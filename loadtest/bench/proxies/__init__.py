"""The proxies under test, one file each."""

from contextlib import AbstractContextManager
from typing import Protocol

from ..process import Process
from ..rig import Rig
from ..scenarios import Scenario


class Proxy(Protocol):
    name: str
    compiler_threads: str | None
    """A word in the names of its just-in-time compiler's threads, if it has one to warm up."""

    def version(self) -> str: ...

    def serve(self, rig: Rig, scenario: Scenario, port: int) -> AbstractContextManager[Process]:
        """Offers the scenario on `port`, from a new process on the proxy's core."""
