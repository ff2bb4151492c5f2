"""Echoes each request after a while, and fails one that finds too many others at work."""

import asyncio
import sys
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass

from ..process import Process, listens, serving
from ..rig import LOADTEST, LOOPBACK, Rig
from .wire import framed, read

MOST_AT_ONCE = 70


@dataclass
class BackEnd:
    work_seconds: float
    at_work: int = 0

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                _, body = await read(reader)
                if self.at_work >= MOST_AT_ONCE:
                    writer.write(framed("HTTP/1.1 500 Overloaded", b""))
                    continue
                self.at_work += 1
                await asyncio.sleep(self.work_seconds)
                self.at_work -= 1
                writer.write(framed("HTTP/1.1 200 OK", body))


def fragile_back_end(
    rig: Rig, core: int, port: int, work_seconds: float
) -> AbstractContextManager[Process]:
    program = [sys.executable, "-m", __name__, str(port), str(work_seconds)]
    log = rig.folder("fragile") / "back-end.log"
    return serving(["env", f"--chdir={LOADTEST}", *program], core, log, lambda: listens(port))


async def _run(port: int, work_seconds: float) -> None:
    server = await asyncio.start_server(BackEnd(work_seconds).serve, LOOPBACK, port, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_run(int(sys.argv[1]), float(sys.argv[2])))
