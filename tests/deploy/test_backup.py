"""Runs the commands of "Backup and restore" in docs/deploying.md, as they stand there."""

import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support import ROOT, SHOP, WSMB, eventually, order, output, post, started

PATH = f"{Path(WSMB).parent}:{os.environ['PATH']}"
CONFIGURATION = """
store: ${STORE}
namespaces: {o: "urn:shop:orders"}
services:
  orders:
    wsdl: ${BACKEND}?wsdl
    to: ${BACKEND}
    reliability:
      dedupe: {key: //o:orderId}
      order: {key: //o:customer}
      queue: {wait: 0s}
"""


def commands(heading):
    page = (ROOT / "docs" / "deploying.md").read_text()
    section = page.split(f"### {heading}\n")[1].split("\n#")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.S)


class Orders(BaseHTTPRequestHandler):
    """Holds `sending` until it is released, and turns `waiting` away until it is let in."""

    def do_GET(self):
        self.answer(200 if self.server.has_contract else 503, (SHOP / "orders.wsdl").read_bytes())

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        name = re.search("<orderId>(.*)</orderId>", body)[1]
        if name == "waiting" and not self.server.lets_in:
            return self.answer(503)
        self.server.processed.append(name)
        if name == "sending":
            self.server.released.wait()
        self.answer(202)

    def answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def backend():
    with ThreadingHTTPServer(("127.0.0.1", 0), Orders) as server:
        server.processed, server.released = [], threading.Event()
        server.has_contract, server.lets_in = True, False
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.mark.parametrize("case", ["sqlite over the old store", "sqlite on a new disk", "postgres"])
def test_a_restored_bus_delivers_what_was_left_and_repeats_only_what_it_never_knew(case, backend, tmp_path, request):
    data, on_postgres = tmp_path / "data", case == "postgres"
    new_store = request.getfixturevalue("new_database") if on_postgres else lambda: str(data)
    (tmp_path / "wsmb.yaml").write_text(CONFIGURATION)
    variables = {"BACKEND": f"http://127.0.0.1:{backend.server_port}/orders", "STORE": new_store()}

    def shell(script, **more):
        names = {"DATA": data, "BACKUP": tmp_path / "backup", "DATABASE": variables["STORE"]}
        names |= {"WSMB_DATA": data, "WSMB_ADMIN": bus.admin, "PATH": PATH}
        return output("sh", "-ec", script, cwd=tmp_path, env=os.environ | names | more)

    def follow(heading):
        files, sqlite, postgres = commands(heading)
        shell(files + (postgres if on_postgres else sqlite))

    def send(name, customer="C-1"):
        assert post(f"{bus.origin}/orders", order(name, customer)).status_code == 202

    def has_processed(*names):
        assert sorted(backend.processed) == sorted(names)

    def unresolved():
        return json.loads(shell("wsmb queue list --json"))

    def is_idle():
        assert unresolved() == []

    with started([WSMB, "run", tmp_path / "wsmb.yaml"], tmp_path, **variables) as bus:
        for name in ("before", "sending", "since", "waiting"):
            send(name)
        eventually(lambda: has_processed("before", "sending"))
        follow("Back up")
        token = (data / "admin-token").read_text()
        send("unknown", "C-2")
        backend.released.set()
        eventually(lambda: has_processed("before", "sending", "since", "unknown"))
        # The files as a crash leaves them: a clean stop would remove the log.
        output("cp", "-a", data, tmp_path / "crashed")
    data.rename(tmp_path / "stopped")
    if case == "sqlite over the old store":
        assert (tmp_path / "crashed" / "wsmb.db-wal").stat().st_size > 0
        (tmp_path / "crashed").rename(data)

    variables["STORE"] = new_store()
    backend.has_contract, backend.lets_in = False, True
    follow("Restore")
    with started([WSMB, "run", tmp_path / "wsmb.yaml"], tmp_path, **variables) as bus:
        assert (data / "admin-token").read_text() == token
        listing, settling, resuming = commands("After a restore")
        assert "in-doubt" in shell(listing)
        sending, since, waiting = sorted(unresolved(), key=lambda row: int(row["ref"][1:]))
        states = [row["state"] for row in (sending, since, waiting)]
        assert states == ["in-doubt", "pending", "pending"]
        for row in (sending, since):
            assert shell(settling, REF=row["ref"]) == "1 message resolved as delivered.\n"
        # A ref alone, perhaps mistyped, settles nothing that is still to be delivered.
        shell(f"wsmb queue resolve {waiting['ref']} --as delivered || true")
        shell(resuming)

        for name in ("before", "sending", "since", "waiting"):
            send(name)
        send("unknown", "C-2")
        eventually(is_idle)
        has_processed("before", "sending", "since", "waiting", "unknown", "unknown")


@pytest.mark.parametrize("content", [None, b"", b"no database"])
def test_a_restore_from_a_bad_backup_leaves_the_store_alone(content, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    (data / "wsmb.db").write_bytes(b"the store")
    if content is not None:
        (tmp_path / "wsmb.db").write_bytes(content)
    _, sqlite, _ = commands("Restore")
    # As in a terminal, where an error does not end the shell.
    names = {"DATA": data, "BACKUP": tmp_path, "PATH": PATH}
    done = subprocess.run(["sh", "-c", sqlite], env=os.environ | names, capture_output=True, text=True)
    assert done.returncode != 0
    assert "nothing was copied from" in done.stderr
    assert (data / "wsmb.db").read_bytes() == b"the store"
