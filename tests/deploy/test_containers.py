"""The Dockerfile and Compose, as far as they can be checked without an engine."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pika
import pytest

from support import DEPLOY, WSMB, drain_seconds, eventually, load, order, output, post, started

DOCKERFILE = DEPLOY / "Dockerfile"


def instruction(name):
    lines = DOCKERFILE.read_text().replace("\\\n", "")
    return re.findall(rf"^{name} (.*)", lines, re.M)[-1]


def compose(deploy, *words):
    command = [shutil.which("docker-compose"), "config", *words]
    alone = {"DOCKER_CONFIG": deploy / "none", "DOCKER_HOST": f"unix://{deploy}/none"}
    return subprocess.run(command, cwd=deploy / "compose", env=alone, capture_output=True, text=True)


def copy_of_deploy(folder):
    return shutil.copytree(DEPLOY, folder / "deploy", ignore=shutil.ignore_patterns(".env"))


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    deploy = copy_of_deploy(tmp_path_factory.mktemp("compose"))
    output(deploy / "compose" / "make-passwords")
    done = compose(deploy, "--format", "json")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def mounted(service, path):
    """The file that a container has at this path."""
    mount = next(each for each in service["volumes"] if Path(path).is_relative_to(each["target"]))
    return Path(mount["source"], Path(path).relative_to(mount["target"]))


def test_the_dockerfile_passes_its_linter():
    linter = ["npx", "--yes", "--loglevel=error", "dockerfile-utils@0.16.3"]
    assert output(*linter, "lint", DOCKERFILE, cwd="/") == ""


def test_the_image_is_built_with_the_projects_rust_and_does_not_run_as_root():
    version = re.search('rust-version = "(.*)"', (DEPLOY.parent / "Cargo.toml").read_text())[1]
    assert f"FROM rust:{version}-" in DOCKERFILE.read_text()
    assert int(instruction("USER").split(":")[0]) > 0


def test_compose_does_not_start_without_passwords(tmp_path):
    done = compose(copy_of_deploy(tmp_path))
    assert done.returncode != 0
    assert "run ./make-passwords" in done.stderr


def test_passwords_are_private_differ_and_are_never_replaced(tmp_path):
    folder = copy_of_deploy(tmp_path) / "compose"
    output(folder / "make-passwords")
    first = (folder / ".env").read_text()
    output(folder / "make-passwords")
    assert (folder / ".env").read_text() == first
    assert (folder / ".env").stat().st_mode & 0o777 == 0o600
    assert len(set(re.findall("=([0-9a-f]{48})$", first, re.M))) == len(first.splitlines())


def test_compose_publishes_ports_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port.get("host_ip") for port in ports} == {"127.0.0.1"}


def test_compose_waits_for_the_drain(services):
    settings = load(mounted(services["wsmb"], "/etc/wsmb/wsmb.yaml"))
    patience = {"limits": {"drain_timeout": services["wsmb"]["stop_grace_period"]}}
    assert drain_seconds(patience) > drain_seconds(settings)


def test_prometheus_finds_its_rules_where_compose_mounts_them(services, tmp_path):
    for name in ("prometheus.yml", "alerts.yml"):
        shutil.copy(mounted(services["prometheus"], f"/etc/prometheus/{name}"), tmp_path)
    assert "1 rule files" in output("promtool", "check", "config", tmp_path / "prometheus.yml")


def test_grafana_finds_its_dashboards_and_its_data_source_where_compose_mounts_them(services):
    grafana, folder = services["grafana"], "/etc/grafana/provisioning"
    (provider,) = load(mounted(grafana, f"{folder}/dashboards/wsmb.yaml"))["providers"]
    home = mounted(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert home in mounted(grafana, provider["options"]["path"]).glob("*.json")
    (source,) = load(mounted(grafana, f"{folder}/datasources/wsmb.yaml"))["datasources"]
    assert grafana["environment"][source["url"].removeprefix("$")] == "http://prometheus:9090"


def test_the_images_command_runs_composes_bus(services, shop, broker, new_database, tmp_path):
    folder = mounted(services["wsmb"], instruction("WORKDIR"))
    variables = services["wsmb"]["environment"]
    own = {"SHOP": shop, "BROKER": broker, "DATABASE": new_database()}
    assert own.keys() <= variables.keys()
    words = json.loads(instruction("CMD"))
    assert words[1:] == ["--listen", "0.0.0.0:8080", "--admin", "0.0.0.0:9464"]
    probe = json.loads(instruction("HEALTHCHECK").split(" CMD ")[1])

    with started(["env", f"--chdir={folder}", WSMB, words[0]], tmp_path, **variables | own) as bus:
        probe[-1] = probe[-1].replace("9464", bus.admin.split(":")[-1])
        output(*probe)
        assert "<status>accepted" in post(f"{bus.origin}/orders", order("A-1")).text
        with pika.BlockingConnection(pika.URLParameters(broker)) as connection:
            channel = connection.channel()
            channel.queue_declare("orders", durable=True)
            channel.basic_publish("", "orders", order("A-2"))

        def both_are_delivered():
            inside = os.environ | variables | own | {"WSMB_ADMIN": bus.admin}
            command = [WSMB, "queue", "list", "--state", "delivered", "--json"]
            assert len(json.loads(output(*command, cwd=folder, env=inside))) == 2

        eventually(both_are_delivered)
    assert subprocess.run(probe, capture_output=True).returncode != 0
    assert [file.name for file in folder.iterdir()] == ["wsmb.yaml"], "the mount is read-only"
