"""Starts and stops the programs of a test run."""

import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import requests

HERE = Path(__file__).parent
BUILD = HERE.parents[1] / "target" / "interop"
START_SECONDS = 90


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=START_SECONDS)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(timeout=30)
            finally:
                process.kill()


@contextmanager
def serving(command, ready_url, log, after=""):
    """Runs a server, from the moment that `ready_url` answers 200.

    That is not asked until the log holds the text `after`.
    """
    with log.open("w") as output, running(command, stdout=output, stderr=output) as process:
        deadline = time.monotonic() + START_SECONDS
        while not (after in log.read_text() and _answers(ready_url)):
            waiting = process.poll() is None and time.monotonic() < deadline
            assert waiting, f"{ready_url} never answered:\n{log.read_text()}"
            time.sleep(0.05)
        yield


@contextmanager
def private_broker(folder):
    """Runs a RabbitMQ, and gives its URL."""
    ports = [str(port) for port in free_ports(3)]
    with subprocess.Popen(
        [HERE.parent / "support" / "rabbitmq.sh", "secret", *ports],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as keeper:
        print("start", file=keeper.stdin, flush=True)
        assert keeper.stdout.readline() == "ok\n"
        yield f"amqp://wsmb:secret@127.0.0.1:{ports[0]}/%2f"


def _answers(url):
    try:
        return requests.get(url, timeout=START_SECONDS).status_code == 200
    except requests.ConnectionError:
        return False
