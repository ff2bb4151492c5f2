"""A loopback back end, which also stands in for the real hosts that contracts name."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Host(ThreadingHTTPServer):
    """Serves the documents that it is given, and echoes every POST."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.documents = {}

    def source_of(self, contract):
        """A contract's file, or its URL on this host if it imports by URL."""
        url_map = contract.entry.with_name("url-map.tsv")
        if not url_map.exists():
            return str(contract.entry)
        urls = {}
        for line in url_map.read_text().splitlines():
            url, name = line.split("\t")
            real = "{0.scheme}://{0.netloc}".format(urlsplit(url))
            path = url.removeprefix(real)
            document = url_map.with_name(name).read_bytes()
            self.documents[path] = document.replace(real.encode(), self.origin.encode())
            urls[name] = self.origin + path
        return urls[contract.entry.name]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if document := self.server.documents.get(self.path):
            self._reply("text/xml", document)
        else:
            self.send_error(404)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self._reply(self.headers["Content-Type"], body)

    def _reply(self, content_type, body):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def running_host():
    with Host() as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        yield host
        host.shutdown()
