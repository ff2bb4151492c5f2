"""Stands in for every service of the example: each answer names the path that was called."""

import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

SOAP = "{http://schemas.xmlsoap.org/soap/envelope/}"


class Service(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        envelope = ElementTree.fromstring(
            self.rfile.read(int(self.headers["Content-Length"]))
        )
        (request,) = envelope.iterfind(f"{SOAP}Body/*")
        time.sleep(float(request.findtext("{*}seconds", "0")))
        request.clear()
        request.tag += "Response"
        ElementTree.SubElement(request, "{urn:marketing}by").text = self.path
        reply = ElementTree.tostring(envelope)
        self.send_response(200)
        self.send_header("Content-Type", "text/xml")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Service).serve_forever()
