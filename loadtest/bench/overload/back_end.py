"""Echoes each request after a while, and fails one that finds too many others at work."""

import asyncio
import sys
from contextlib import closing, suppress
from dataclasses import dataclass

from ..rig import LOOPBACK
from .wire import framed, read

MOST_AT_ONCE = 70
WORK_SECONDS = 0.02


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


async def _run(port: int, work_seconds: float) -> None:
    server = await asyncio.start_server(BackEnd(work_seconds).serve, LOOPBACK, port, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_run(int(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else WORK_SECONDS))
