"""A real Prometheus scrapes the demo, and answers the queries of the dashboards and the alerts."""

import json
import math
import re
import sys
from pathlib import Path

import pika
import pytest
import requests

from processes import serving
from support import DEPLOY, SECONDS, WSMB, addresses, eventually, load, order, output, post, started

DASHBOARDS = {file.name: json.loads(file.read_text()) for file in DEPLOY.glob("grafana/dashboards/*")}
QUERIES = {
    f"{name}: {panel['title']}: {target['refId']}": target
    for name, dashboard in DASHBOARDS.items()
    for panel in dashboard["panels"]
    for target in panel.get("targets", [])
}
ALERTS = DEPLOY / "prometheus" / "alerts.yml"
RULES = [rule for group in load(ALERTS)["groups"] for rule in group["rules"]]
# The demo has no aggregate, broker, certificate, remote contract, wire tap, procedure or link: second.yaml has.
NOT_IN_THE_DEMO = "wsmb_(aggregates|broker|certificate|contract|copies|link|procedures?)_"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    listen, admin, shop = addresses(3)
    command = [WSMB, "demo", "--listen", listen, "--admin", admin, "--shop", shop]
    log = tmp_path_factory.mktemp("demo") / "log"
    with serving(command, f"http://{admin}/readyz", log, after="/wsmb.yaml"):
        target = ["--admin", admin, "--config", re.search(r"/\S+/wsmb.yaml", log.read_text())[0]]

        def has_a_dead_letter():
            assert json.loads(output(WSMB, "queue", "list", "--state", "dead", "--json", *target))

        # No queue of the demo halts by itself, so an operator pauses the one with the dead letter.
        eventually(has_a_dead_letter)
        output(WSMB, "queue", "pause", "--service", "warehouse", *target)
        yield f"http://{admin}"


@pytest.fixture(scope="module")
def second(tmp_path_factory, shop, broker):
    folder = tmp_path_factory.mktemp("second")
    request = ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=test", "-keyout", folder / "key"]
    output(*request, "-out", folder / "ca.pem")
    variables = {"SHOP": shop, "BROKER": broker, "CA": folder / "ca.pem"}
    with started([WSMB, "run", Path(__file__).with_name("second.yaml")], folder, **variables) as bus:
        with pika.BlockingConnection(pika.URLParameters(broker)) as connection:
            channel = connection.channel()
            channel.queue_declare("second", durable=True)
            channel.basic_publish("", "second", order("A-1"))
        yield bus


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory, demo, second):
    """Calls the API of a Prometheus with the shipped configuration, but quicker and with our ports."""
    folder, (address,) = tmp_path_factory.mktemp("prometheus"), addresses(1)
    settings = load(DEPLOY / "prometheus" / "prometheus.yml")
    settings["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    settings["rule_files"] = [str(ALERTS)]
    (job,) = settings["scrape_configs"]
    settings["scrape_configs"] = [
        job | {"job_name": name, "static_configs": [{"targets": [admin.removeprefix("http://")]}]}
        for name, admin in {"demo": demo, "second": second.admin}.items()
    ]
    (folder / "prometheus.yml").write_text(json.dumps(settings))
    command = ["prometheus", f"--config.file={folder}/prometheus.yml"]
    command += [f"--storage.tsdb.path={folder}/data", f"--web.listen-address={address}"]

    def call(path, **parameters):
        answer = requests.get(f"http://{address}/api/v1/{path}", parameters, timeout=SECONDS).json()
        if answer["status"] != "success":
            pytest.fail(f"{parameters}: {answer}")
        return answer["data"]

    with serving(command, f"http://{address}/-/ready", folder / "log"):
        yield call


def filled(query, job, seconds=60):
    """A query as Grafana sends it, with one job and otherwise everything chosen."""
    query = query.replace("$__rate_interval_ms", f"{seconds}000")
    query = query.replace("$__rate_interval", f"{seconds}s").replace("$job", job)
    return re.sub(r"\$(instance|service|operation|destination)\b", ".*", query)


def names_in(text):
    names = re.findall(r"\b(?:wsmb|process)_[a-z_]+", text)
    return {re.sub("_(bucket|sum|count)$", "", name) for name in names}


def scraped(prometheus):
    return names_in(" ".join(prometheus("label/__name__/values")))


def test_every_dashboard_query_returns_data_with_the_labels_of_its_legend(prometheus):
    left = dict(QUERIES)
    assert len(left) > 50

    def none_is_left():
        for name, target in list(left.items()):
            job = "second" if re.search(NOT_IN_THE_DEMO, target["expr"]) else "demo"
            found = prometheus("query", query=filled(target["expr"], job))["result"]
            rows = [row["metric"] for row in found if math.isfinite(float(row["value"][1]))]
            # Empty labels are absent: a service's step has no destination, nor every offer a federation.
            legend = re.sub(r"(?<=}}){{destination}}| {{federation}}$", "", target["legendFormat"])
            if any(set(re.findall("{{(.*?)}}", legend)) <= row.keys() for row in rows):
                del left[name]
        assert not left, f"no data for: {list(left)}"

    eventually(none_is_left)


def test_every_variable_has_values_and_every_query_has_its_variables(prometheus):
    for dashboard in DASHBOARDS.values():
        source, *variables = dashboard["templating"]["list"]
        defined = {source["name"], "__all", "__rate_interval", "__rate_interval_ms"}
        for variable in variables:
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            assert prometheus(f"label/{label}/values", **{"match[]": filled(selector, "demo")})
            defined.add(variable["name"])
        assert set(re.findall(r"\$\{?(\w+)", json.dumps(dashboard))) == defined


def test_a_panel_counts_the_first_fault_of_a_code_once(prometheus, second):
    panel = QUERIES["overview.json: The bus's faults by code: A"]["expr"]

    def faults():
        found = prometheus("query", query=filled(panel, "second", seconds=5))["result"]
        return [5 * float(row["value"][1]) for row in found if row["metric"]["code"] == "not-found"]

    def shows(expected):
        assert faults() == expected

    def was_scraped():
        assert prometheus("query", query='wsmb_build_info{job="second"} offset 5s')["result"]

    eventually(was_scraped)
    shows([])
    assert post(f"{second.origin}/nowhere", order("A-2")).status_code == 404
    eventually(lambda: shows([1]))
    eventually(lambda: shows([0]))


def test_the_alerts_read_only_metrics_that_exist(prometheus):
    def check():
        assert names_in(" ".join(rule["expr"] for rule in RULES)) - scraped(prometheus) == set()

    eventually(check)


def test_every_metric_is_on_a_dashboard(prometheus):
    own = {name for name in scraped(prometheus) if name.startswith("wsmb_")}
    assert own == {name for name in names_in(json.dumps(DASHBOARDS)) if name.startswith("wsmb_")}


def test_promtool_passes_the_metrics(demo, second):
    for admin in (demo, second.admin):
        metrics = requests.get(f"{admin}/metrics", timeout=SECONDS).text
        output("promtool", "check", "metrics", input=metrics)


def test_prometheus_evaluates_every_rule_and_notices_the_demos_dead_letter(prometheus):
    def check():
        rules = [rule for group in prometheus("rules")["groups"] for rule in group["rules"]]
        assert [rule["health"] for rule in rules] == ["ok"] * len(RULES)
        alerts = [alert for rule in rules for alert in rule.get("alerts", [])]
        assert "WsmbDeadLetters" in {alert["labels"]["alertname"] for alert in alerts}
        assert "error expanding" not in json.dumps(alerts)

    eventually(check)


def test_promtool_passes_the_configuration_and_the_rules_tests():
    output("promtool", "check", "config", DEPLOY / "prometheus" / "prometheus.yml")
    output("promtool", "test", "rules", ALERTS.with_suffix(".test.yml"))


def test_every_alert_has_a_severity_a_remedy_and_a_test_in_which_it_fires():
    tested = set(re.findall(r'alertname="(\w+)"', ALERTS.with_suffix(".test.yml").read_text()))
    alerts = {rule["alert"]: rule for rule in RULES if "alert" in rule}
    assert tested == alerts.keys()
    for rule in alerts.values():
        assert rule["labels"]["severity"] in ("warning", "critical")
        assert rule["annotations"].keys() == {"summary", "remedy"}


def test_the_commands_in_remedies_exist():
    remedies = " ".join(rule.get("annotations", {}).get("remedy", "") for rule in RULES)
    for command in set(re.findall("`wsmb (.*?)`", remedies)):
        helped = output(WSMB, *command.split(" --")[0].split(), "--help")
        assert all(flag in helped for flag in re.findall(r"--[\w-]+", command)), command


def test_the_dashboards_are_as_their_source_makes_them(tmp_path):
    output(sys.executable, DEPLOY / "grafana" / "source" / "generate.py", tmp_path)
    made = {file.name: json.loads(file.read_text()) for file in tmp_path.iterdir()}
    assert made == DASHBOARDS, "run `make dashboards`"
