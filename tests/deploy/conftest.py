"""The servers of a run."""

import os
import subprocess
import uuid

import pytest

from processes import free_ports, private_broker, serving
from support import WSMB, addresses, output


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    (address,) = addresses(1)
    command = [WSMB, "demo", "--shop-only", "--shop", address]
    with serving(command, f"http://{address}/orders?wsdl", tmp_path_factory.mktemp("shop") / "log"):
        yield f"http://{address}"


@pytest.fixture(scope="session")
def postgres():
    """The URL of a private server, less a database. It stops when its input closes."""
    script = 'echo "postgres://$PGUSER:$PGPASSWORD@127.0.0.1:$PGPORT"; cat'
    variables = os.environ | {"PGPORT": str(free_ports(1)[0])}
    command = ["pg_virtualenv", "-t", "sh", "-c", script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=variables, cwd="/", **pipes) as keeper:
        yield next(line for line in keeper.stdout if line.startswith("postgres://")).strip()
        keeper.communicate()


@pytest.fixture
def new_database(postgres):
    def make():
        name = f"test_{uuid.uuid4().hex}"
        output("psql", "--command", f"CREATE DATABASE {name}", f"{postgres}/postgres")
        return f"{postgres}/{name}"

    return make


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with private_broker(tmp_path_factory.mktemp("rabbitmq")) as url:
        yield url
