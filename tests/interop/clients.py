"""Drives a SOAP client of any language.

Each client is a program that reads one JSON command a line, makes that call, and prints one line
of JSON: the reply's fields or, for a fault, `code`, `reason` and the declared detail.
"""

import json
import select
import subprocess
import sys
from contextlib import contextmanager

from java import build_with_cxf, java
from processes import BUILD, HERE, running

CALL_SECONDS = 60


@contextmanager
def running_client(command, folder):
    """Yields a function that makes one call."""
    log = folder / "client.log"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with log.open("w") as errors, running(command, stderr=errors, **pipes) as process:

        def call(operation, **fields):
            assert process.poll() is None, f"the client has stopped:\n{log.read_text()}"
            print(json.dumps({"operation": operation, **fields}), file=process.stdin, flush=True)
            answered, _, _ = select.select([process.stdout], [], [], CALL_SECONDS)
            line = answered and process.stdout.readline()
            assert line, f"the client gave no answer:\n{log.read_text()}"
            return json.loads(line)

        yield call


def archive_client(stack, wsdl, folder):
    """The command that runs one stack's client for the Archive contract at `wsdl`."""
    match stack:
        case "zeep":
            return [sys.executable, HERE / "python" / "client.py", wsdl]
        case "node-soap":
            return ["node", BUILD / "node" / "client.js", wsdl]
        case "php":
            return ["php", "-d", "display_errors=0", HERE / "php" / "client.php", wsdl]
        case "cxf":
            source = HERE / "cxf" / "ArchiveClient.java"
            return java(build_with_cxf(wsdl, folder, source), source.stem)
