"""Plays the departments of order.yaml, and prints what each is asked. The warehouse has no unicorn."""

import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

INVOICES = count(1)
ENVELOPE = '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>{}</s:Body></s:Envelope>'


def answer(task: str, request: str) -> tuple[int, str]:
    if task == "Pick" and "unicorn" in request:
        return (
            500,
            "<s:Fault><faultcode>s:Client</faultcode><faultstring>out of stock</faultstring></s:Fault>",
        )
    content = (
        f"<invoice>I-{next(INVOICES)}</invoice>"
        if task == "Bill"
        else "<verdict>ok</verdict>"
    )
    return 200, f'<Done xmlns="urn:shop:orders">{content}</Done>'


class Office(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        task = "".join(re.findall(r"<o:(\w+)", request)[:1])
        status, content = answer(task, request)
        print(self.path[1:], task, status, flush=True)
        reply = ENVELOPE.format(content).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "text/xml; charset=utf-8")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


if __name__ == "__main__":
    ThreadingHTTPServer(
        ("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8082), Office
    ).serve_forever()
