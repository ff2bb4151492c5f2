"""The manifests, against a private API server that has no nodes."""

import json
import os
import secrets
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests
import yaml

from processes import free_ports, running, serving
from support import DEPLOY, SECONDS, WSMB, drain_seconds, eventually, order, output, post, started

SINGLE, CLUSTER = DEPLOY / "kubernetes", DEPLOY / "kubernetes-cluster"


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex()
    client, peer, port = free_ports(3)
    etcd = f"http://127.0.0.1:{client}"
    (folder / "tokens").write_text(f"{token},test,1,system:masters\n")
    (folder / "config").touch()
    output("openssl", "genrsa", "-out", folder / "key")
    store = ["etcd", f"--data-dir={folder}/etcd", f"--listen-peer-urls=http://127.0.0.1:{peer}"]
    store += [f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"]
    api = ["kube-apiserver", f"--etcd-servers={etcd}", f"--cert-dir={folder}"]
    api += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={port}"]
    api += ["--endpoint-reconciler-type=none", f"--token-auth-file={folder}/tokens"]
    api += ["--service-account-issuer=test", f"--service-account-key-file={folder}/key"]
    api += [f"--service-account-signing-key-file={folder}/key", "--anonymous-auth=false"]
    command = ["kubectl", f"--kubeconfig={folder}/config", f"--cache-dir={folder}/cache"]
    command += [f"--server=https://127.0.0.1:{port}", f"--token={token}"]
    command += [f"--certificate-authority={folder}/apiserver.crt"]

    def call(*words, **options):
        return output(*command, *words, **options)

    with (
        serving(store, f"{etcd}/health", folder / "etcd.log"),
        (folder / "api.log").open("w") as log,
        running(api, stdout=log, stderr=log) as server,
    ):
        try:
            eventually(lambda: call("get", "namespace", "default"))
            yield call
        finally:
            server.kill()


@pytest.fixture(scope="module", params=[SINGLE, CLUSTER], ids=lambda folder: folder.name)
def manifests(request):
    return request.param


def build(manifests):
    built = yaml.safe_load_all(output("kubectl", "kustomize", manifests))
    return {(each["kind"], each["metadata"]["name"]): each for each in built}


@pytest.fixture(scope="module")
def objects(manifests):
    return build(manifests)


def secret_for(container, new_database):
    """A value for each variable that the container must have."""
    values = {"DATABASE": new_database, "WSMB_TOKEN": secrets.token_hex}
    return {each["name"]: values[each["valueFrom"]["secretKeyRef"]["key"]]() for each in container.get("env", [])}


@pytest.fixture(scope="module")
def pod(objects):
    return objects["StatefulSet", "wsmb"]["spec"]["template"]


@pytest.fixture(scope="module")
def settings(objects):
    return objects["ConfigMap", "wsmb"]["data"]["wsmb.yaml"]


def test_the_api_server_admits_the_manifests_and_their_pod_as_restricted(kubectl, manifests, objects, pod):
    kubectl("create", "namespace", manifests.name)
    own = f"--namespace={manifests.name}"
    levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
    kubectl("label", "namespace", manifests.name, *levels)
    kubectl("apply", own, "--kustomize", manifests, "--validate=strict", "--warnings-as-errors")

    # No controller runs, so the pod and its account are made here. Mounts are checked only on a pod.
    kubectl("create", own, "serviceaccount", "default")
    claims = objects["StatefulSet", "wsmb"]["spec"]["volumeClaimTemplates"]
    names = [claim["metadata"]["name"] for claim in claims]
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in names]
    spec = pod["spec"] | {"volumes": pod["spec"]["volumes"] + volumes}
    made = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "wsmb-0"}, "spec": spec}
    kubectl("create", own, "--filename=-", "--warnings-as-errors", input=json.dumps(made))


def test_each_service_leads_to_a_port_that_the_bus_listens_on(objects, pod, settings):
    ports = {each["name"]: each["containerPort"] for each in pod["spec"]["containers"][0]["ports"]}
    written = yaml.safe_load(settings)
    for name, address in {"wsmb": written["listen"], "wsmb-admin": written["admin"]["listen"]}.items():
        service = objects["Service", name]["spec"]
        assert service["selector"].items() <= pod["metadata"]["labels"].items()
        assert [f"0.0.0.0:{ports[each['targetPort']]}" for each in service["ports"]] == [address]


def project(folder, text):
    """Writes a ConfigMap as the kubelet does: into a new folder, to which one link is then switched."""
    version = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    (version / "wsmb.yaml").write_text(text)
    (folder / "..new").symlink_to(version.name)
    (folder / "..new").replace(folder / "..data")


def test_the_pods_command_answers_its_probes_and_follows_its_config_map(pod, settings, shop, new_database, tmp_path):
    (container,), folder = pod["spec"]["containers"], tmp_path / "config"
    settings = settings.replace("http://legacy:8080", shop)
    folder.mkdir()
    project(folder, settings)
    (folder / "wsmb.yaml").symlink_to("..data/wsmb.yaml")
    secret = secret_for(container, new_database)
    assert "warning" not in output(WSMB, "check", cwd=folder, env=os.environ | secret)

    def serves(path):
        assert "<status>accepted" in post(bus.origin + path, order("A-1")).text

    with started(["env", f"--chdir={folder}", WSMB, *container["args"]], tmp_path, **secret) as bus:
        for kind in ("startup", "readiness", "liveness"):
            probe = container[f"{kind}Probe"]["httpGet"]
            assert probe["port"] == "admin"
            assert requests.get(bus.admin + probe["path"], timeout=SECONDS).status_code == 200
        serves("/orders")
        project(folder, settings.replace("orders:", "orders:\n    from: /renamed"))
        eventually(lambda: serves("/renamed"))


def test_the_grace_period_covers_the_sleep_and_the_drain(pod, settings):
    _, sleep = pod["spec"]["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    needed = int(sleep) + drain_seconds(yaml.safe_load(settings))
    assert pod["spec"]["terminationGracePeriodSeconds"] > needed


def test_the_overlays_replicas_are_one_cluster_with_one_token_through_a_rolling_update(shop, new_database, tmp_path):
    objects = build(CLUSTER)
    spec = objects["StatefulSet", "wsmb"]["spec"]
    (container,) = spec["template"]["spec"]["containers"]
    assert objects["PodDisruptionBudget", "wsmb"]["spec"]["selector"] == spec["selector"]
    settings = objects["ConfigMap", "wsmb"]["data"]["wsmb.yaml"]
    (tmp_path / "wsmb.yaml").write_text(settings.replace("http://legacy:8080", shop))
    secret, names = secret_for(container, new_database), [f"wsmb-{index}" for index in range(spec["replicas"])]
    pods, ready, accepted = {name: ExitStack() for name in names}, {}, []

    def start(name):
        (tmp_path / name).mkdir(exist_ok=True)
        command = ["env", f"--chdir={tmp_path}", WSMB, *container["args"]]
        ready[name] = pods[name].enter_context(started(command, tmp_path / name, WSMB_NODE=name, **secret))

    def ask(name, *words):
        inside = os.environ | secret | {"WSMB_ADMIN": ready[name].admin}
        return json.loads(output(WSMB, *words, "--json", cwd=tmp_path, env=inside))

    def all_know_each_other():
        for name in names:
            assert [(node["name"], node["state"]) for node in ask(name, "nodes")] == [(own, "alive") for own in names]

    def send(bus):
        headers = {"Content-Type": "text/xml", "Prefer": "respond-async"}
        reply = requests.post(f"{bus.origin}/orders", order(secrets.token_hex(4)), headers=headers, timeout=SECONDS)
        assert reply.status_code == 202
        accepted.append(reply)

    def all_are_delivered():
        assert len(ask(names[0], "queue", "list", "--state", "delivered")) == len(accepted)

    with ExitStack() as everything, ThreadPoolExecutor() as pool:
        for pod in pods.values():
            everything.enter_context(pod)
        list(pool.map(start, names))
        eventually(all_know_each_other)
        for name in reversed(names):
            list(pool.map(send, [ready.pop(name)] * 20))
            load = pool.map(send, list(ready.values()) * 20)
            pods[name].close()
            start(name)
            list(load)
        eventually(all_know_each_other)
        eventually(all_are_delivered)
